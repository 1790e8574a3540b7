gdd-attested:
  image: rust:1
  inherit:
    default: false
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    GDD_SOURCE: {source}
    GIT_STRATEGY: none
  script:
    - |
      SERVER=$CI_SERVER_URL LOGIN=gitlab-ci-token:$CI_JOB_TOKEN
      URL=$CI_MERGE_REQUEST_PROJECT_URL.git FORK=$CI_MERGE_REQUEST_SOURCE_PROJECT_URL.git
      DEFAULT=$CI_DEFAULT_BRANCH BASE=$CI_MERGE_REQUEST_TARGET_BRANCH_NAME
      REQUEST=$CI_MERGE_REQUEST_REF_PATH HEAD_SHA=${CI_MERGE_REQUEST_SOURCE_BRANCH_SHA:-$CI_COMMIT_SHA}
      {script}
