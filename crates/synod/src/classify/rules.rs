//! The classifier's rules, as data.
//!
//! A request weighs 3, a situation or a pasted shape 2, and a bare topic 1. Each rule counts once.
//! English is matched by whole words. Korean is matched by stems, because particles and endings
//! attach to them. Patterns are in verbose mode, so a space is written `\s`.

use std::sync::LazyLock;

use regex_lite::Regex;

use super::parts::Parts;
use crate::Mode::{self, Debug, Design, General, Idea, Review};
use crate::text::{one_line, pattern, regex};

pub(super) const MATH: &str = r"(?x)
    \b(prove\sthat|theorem|integral|derivative|equations?|probability|eigen\w+|factorial|calculate)\b
    | \d\s[-+*/^×]\s\d | \d[+*^×]\d | 증명 | 방정식 | 미분 | 적분 | 확률 | 계산해";

pub(super) const CREATIVE: &str =
    r"\b(poem|story|slogan|tagline|lyrics|haiku|limerick)s?\b|소설|슬로건|가사|시를 |동화";

/// Mode words that are negated, or are part of another term. They are blanked before matching.
const NOT_SIGNALS: &str = r"(?x)
    \bdesign[\s-](patterns?|systems?|tokens?|docs?|documents?|team)\b | \b(by|material|driven)\sdesign\b
    | \b(no|any|good|bad|slightest|intellij)\sidea\b | \bout\sof\sideas\b | \b(any|no)\sideas\s?(\?|why|what|$)
    | \bcode[\s-]reviews\b | \breviews?\s(tool|process|page|button|form|system|bot|queue|feature|site|app)s?\b
    | \b(product|customer|user|performance|app\sstore)\s(reviews?|feedback)\b | \baudit[\s-](log|trail|table)\w*
    | \bdebug\s(build|mode|log|symbol|flag|level)\w* | \bhealth\schecks?\b
    | \b(error|exception|failure)[\s-](handling|handlers?|pages?|types?|codes?|budgets?|modes?|tracking|reporting)\b
    | \bbug\s(reports?|bount\w+|tracker|bash)\b | \b(query|execution|pricing|free|paid)\splans?\b
    | \b(don't|do\snot|no\sneed\sto|not|without)\s(need\s|want\s|asking\sfor\s|looking\sfor\s)?(you\sto\s)?(an?\s)?
      (review|debug|fix|design|redesign|brainstorm|explain)\w*
    | \b(no|without)\s(known\s)?(errors?|bugs?|crash\w*)\b
    | 자료\s?구조 | 디자인\s?(패턴|시스템) | 설계\s?(문서|서) | (에러|오류|예외)\s?(처리|핸들링|페이지|코드)
    | 버그\s?(제보|리포트|바운티) | 리뷰\s?(작성|버튼|기능|페이지|목록|문화|시스템|서비스) | (상품|고객|사용자)\s?(리뷰|피드백)
    | (리뷰|검토|설계|수정|설명)[은는]?\s?(말고|필요\s?없|하지\s?말)";

/// `^^` in a rule stands for the places where an English imperative can start.
const CLAUSE: &str = r"(?:^|[.?!:;,\n]\s*|\b(?:please|pls|you|me|us|let's|and|then|to|someone)\s)";

#[rustfmt::skip]
const RULES: &[(Mode, u32, &str)] = &[
    (Review, 3, r"^^(code[\s-])?(review|audit|critique|proofread|assess|evaluate|inspect|vet|roast|grade|rate\s(my|this|our))\b
        | \b(need|want|like|do|give\s\w+)\san?\s(\w+\s)?(review|audit|critique)\b"),
    (Review, 3, r"\b(look|go|read|glance)\s(\w+\s)?(over|through)\b | \b(take|have)\sa\s(\w+\s)?look\b | \b(sanity|double)[\s-]check\b
        | ^^check\s(my|this|these|our|the|over|whether|if)\b | \b(pick|tear)\s(\w+\s){0,3}apart\b | \bpoke\sholes\b"),
    (Review, 3, r"\b(feedback|thoughts|comments|opinion)\s(on|about)\b | \b(any|your|honest)\s(feedback|thoughts)\b
        | \bsecond\s(pair|set|opinion)\b | \bwhat\sdo\syou\sthink\s(of|about)\s(my|this|our)\b | \bpoint\sout\b
        | \bwould\syou\s(change|flag|approve|improve)\b | \byou'd\s(change|flag|improve)\b"),
    (Review, 3, r"\b(is|are|does|do)\s(this|these|my|our|it|the)\b[^.?\n]{0,70}\b(good\senough|ok(ay)?|safe|secure|correct|sound|idiomatic
          |reasonable|readable|clean|ready|solid|maintainable|over-?engineered|acceptable|sensible|robust|look\s(right|good|fine)|hold\sup)\b
        | \bhow\s(idiomatic|readable|clean|safe|secure|good|bad|robust|maintainable)\s(is|are)\b
        | \b(ok(ay)?|safe|ready|good|fine)\sto\s(ship|merge|deploy|release|land)\b
        | \bany(thing)?\s(\w+\s)?(bugs|issues|problems|concerns|smells|risky|red\sflags|pitfalls|holes|gaps|missed|nits|objections)\b
        | \b(did|have|am)\si\s(miss|overlook|forg[eo]t)\w* | \bcould\s(this|it)\sbe\s(better|cleaner|improved|simpler)\b"),
    (Review, 2, r"\b(pr|mr|pull\srequest|merge\srequest|(this|my)\s(diff|patch|commit|change|branch))\b
        | \bbefore\s(i\s|we\s|it\s)?(merg|ship|submit|releas|publish|send|goes)\w*"),
    (Review, 2, r"\b(i|we|teammate|colleague|intern|junior|contractor)('ve|\shave)?\s(just\s)?(wrote|written|refactored|implemented|drafted|rewrote|finished)\b
        | \b(it|this|everything)\sworks\b | \bhere('s|\sis)\s(my|our)\b"),
    (Review, 1, r"\b(code\ssmells?|vulnerabilit\w+|readability|security\s(holes|issues)|best\spractices?|weak(ness)?\w*|nitpick\w*)\b"),
    // Words of judgement, and a thing at hand for them to be about.
    (Review, 2, r"\b(properly|correctly|correct|sane|unclear|confusing|incomplete|sloppy|ugly|hacky|messy|elegant|overkill|too\s(clever|complex|much|long|verbose)
          |\w+\senough|risky|risks|flaws?|mistakes|weak\w*|gaps|blind\sspots|loopholes|oversights?|quality|style|polish|improve\w*|cleaner|tighten|thread-safe
          |(production|prod)[\s-](grade|ready)|acceptable|harsh|brutal\w*|honest\w*|nervous|worr\w+|concern\w*|fine|sound|makes?\ssense|well[\s-]\w+ed)\b"),
    (Review, 3, r"^^(score|judge|rate|tear|scrutini[sz]e|examine|verify|validate|approve|sign\soff|criticis?z?e|flag|spot|scan|skim|nitpick)\b
        | \blgtm\b | \bonce-over\b | \beyes\son\b | \b(your|an?)\s(\w+\s)?(take|verdict|opinion|assessment)\b | \bpass\s(muster|review)\b | \bthoughts\?
        | \bhow('s|\sis|\sdoes|\sdo|\sdid)\s(this|my|our|these|it|i)\b[^.?\n]{0,40}(\blook|\bdo\?|\bread\b)"),
    (Review, 1, r"\b(in|of|on|at|about)\s(this|these|my)\b | \b(is|are)\smy\b | \b(attached|below|following|draft)\b"),
    // An order to read the asker's work, or to say whether it may go in.
    (Review, 2, r"\b(tell\sme|know|see|check|confirm|say)\s(if|whether|that)\b | \bshould\s(i|we)\s(accept|merge|approve|ship|trust|be\sworried)\b
        | (^|[.?!:]\s)(look\sat|read|check|analy[sz]e|test)\s"),
    (Review, 3, r"리뷰 | 검토 | 점검 | 검수 | 봐\s?(줘|주|줄) | 살펴 | 훑어 | 피드백 | 평가해 | 비평 | 지적 | 첨삭"),
    (Review, 3, r"(괜찮|적절|안전|충분|타당)(은지|한지|한가|할까|을까|나요|은가|해\?|아\?) | (문제|이상)[가는]?\s?없(는지|을까|나|겠)
        | (개선할|고칠|놓친|빠진|위험한|부족한|아쉬운)\s?(점|부분|곳|게|거) | (머지|배포|병합|릴리스)해도"),
    (Review, 2, r"(머지|병합|배포|제출|커밋)(하기)?\s?전(에|인|이|\s) | (작성한|구현한|리팩[터토]링한|짠)\s | (짜|작성해|구현해|만들어)\s?봤 | 변경\s?(분|사항) | 풀\s?리퀘"),
    (Review, 2, r"어색 | 품질 | 의견 | 어떤(지|가요) | 어때 | 여지 | 미흡 | 허점 | 약점 | 깔끔 | 이대로 | 맞(는지|게) | 제대로\s\S+(는지|건지) | 잘\s\S+(는지|건지) | 문제\S*\s?(있|될) | 개선 | 보완 | 냉정 | 솔직"),
    (Review, 1, r"확인해 | 체크 | 찾아\s?(줘|주) | 도\s?(될까|되나|되겠|돼\?) | 리팩[터토]링"),
    (Review, 1, r"(^|\s)(이|이번|제|내|제가|내가|아래|첨부한?)\s | [가이]\s(만든|쓴|올린)"),
    (Review, 2, r"맞(나|아|을까|습니까) | 취약 | 분석해 | 이렇게 | 지\s?않(나|을까|은가) | (있|없)는지 | 읽어\s?(봐|보)"),
    (Review, 1, r"가독성 | 취약점 | 컨벤션 | 코드\s?품질"),

    (Design, 3, r"^^(re)?(design|architect|model|plan|structure|sketch|lay\sout|map\sout|spec\sout|organi[sz]e)\s
          (an?|the|our|my|this|it|how|out|for|these|that)\b | \b(designing|architecting|lay\sout)\b"),
    (Design, 3, r"\b(how\s(should|would|do|can)\s(i|we|you)|(best|right|good|clean)\sway\sto|how\sto)\s(best\s)?
          (structure|organi[sz]e|model|design|architect|split|partition|shard|layer|version|scale|represent|divide|decouple|store|approach)\b
        | \bhow\sshould\b | \bwhere\sshould\b | \bwhat\sshould\b[^.?\n]{0,80}\b(look\slike|be)\b"),
    (Design, 3, r"\b(propose|need|needs|want|draft|outline|recommend|suggest|define|choose|pick|work\sout|come\sup\swith|what|which)\b[^.?\n]{0,40}
          \b(architecture|schema|data\smodel|topology|(a|the)\sdesign|strategy|boundaries|(migration|rollout)\splan)\b"),
    (Design, 2, r"\bshould\s(i|we|our|my|the|this|each|it)\b[^.?\n]{0,90}\bor\b | \b(choos|decid|pick|torn)\w*\s(between|whether)\b
        | \btrade-?offs?\b | \b(go\swith|better\sfit|which\s(\w+\s){0,2}(should|fits|suits|would))\b"),
    (Design, 1, r"\s(or|vs\.?|versus)\s[^.?!\n]{1,80}\?"),
    (Design, 2, r"\b(we're|we\sare|i'm|i\sam|about\sto|going\sto|planning\sto|need\sto|want\sto)\s(build|add|start|mov|migrat|introduc|split|support)\w*
        | \bfrom\sscratch\b | \bgreenfield\b | \ba\snew\s(\w+\s){0,2}(service|system|platform|api|backend|pipeline)\b"),
    (Design, 2, r"\d[\d,.]*\s?(k|m|million|thousand|billion)?\s(\w+\s){0,2}(per\s(second|minute|day)|a\s(second|day)|tenants|concurrent|rps|qps|regions)\b
        | \bmust\s(support|handle|scale|survive|allow|tolerate)\b | \b(no|zero|without)[\s-]downtime\b"),
    (Design, 1, r"\b(architecture|schema|microservices?|monolith|scalab\w+|multi-?tenan\w+|data\smodel|event[\s-](driven|sourc\w+)|shard\w*)\b"),
    // Something yet to be built: the wish for it, its parts, and the conditions that it must meet.
    (Design, 2, r"\b(blueprint|roadmap|erd|components|boundaries|layers|layout|topology|high-level|building\sblocks|approach|strategy|rollout)\b
        | \b(the|an?|what|which)\s(\w+\s)?(api|interface|tables|entities|protocol|modules|stack|infrastructure)\s(for|do|should|would)\b
        | \bwhere\sdo\s(i|we)\s(start|begin)\b | \bhow\s(do|can|would)\swe\b | \bhow\swould\syou\b"),
    (Design, 1, r"\b(i|we)('d)?\s(need|want|have|plan|intend|like)\s(to|an?)\b | \b(has|have|needs)\sto\b | \bmust\b | \bgiven\b | \brequirements?\b"),
    (Design, 1, r"\b(systems?|services?|platform|backend|pipeline|queues?|storage|store|database|cache|caching|gateway|scheduler|engine|cluster|regions?
          |replica\w+|failover|kafka|tenants?|permissions|sync)\b"),
    (Design, 1, r"\b(build|building|implement\w*|migrat\w+|scale|scaling|split|integrat\w+|support\w*|handle|set\sup)\b"),
    (Design, 3, r"\b(way|how|want|need|trying)\sto\s(model|structure|architect|organi[sz]e|represent|partition|design)\b
        | ^^(outline|devise|plan|figure\sout|work\sout|propose|scope)\s(an?|the|how|our)\b"),
    (Design, 2, r"\b(i|we)('d|'ll)?\s(need|want|have|plan|like)\sto\s(build|create|implement|store|serve|process|handle|expose|replace|move|let|run)\b
        | \b(app|product|game|team|company|site|service|users)\s(needs?|must|ha(s|ve)\sto|will\sneed)\b"),
    (Design, 3, r"설계 | 구축 | 모델링 | (구성|구조|아키텍처|스키마|전략|계획)[을를이가은는]?\s?(좀\s)?(어떻게|잡|짜|세워|정해|필요|제안|추천) | 구성(해|하려|할)"),
    (Design, 3, r"어떻게\s?(나누|나눠|나눌|분리|구성|구조화|가져가|쪼개|잡|저장|관리)"),
    (Design, 2, r"[할갈쓸둘]지[^.?\n]{0,40}[할갈쓸둘]지 | 중에?\s?(뭐가|뭘|어느|어떤|무엇) | (결정|선택)해야 | 도입 | 만들려고 | 전환하려 | 새로\s?만[들드]"),
    (Design, 2, r"동시\s?접속 | 초당 | 트래픽 | 팀\s?규모 | 무중단 | 대용량 | 확장성"),
    (Design, 2, r"전략 | 어떤\s?(식|방식|구조)으?로 | (게|것이)\s?(좋을|나을|맞을) | 고민 | \berd\b | 청사진 | 로드맵 | 처음부터 | (만들|개발할|구현할)\s?(건데|예정|계획) | [리입가현축전발]하려"),
    (Design, 1, r"시스템 | 서버 | 플랫폼 | 테이블 | 인프라 | 메시지\s?큐 | 캐시 | 저장소 | 모듈 | 리전"),
    (Design, 2, r"어떻게\s[^.?\n]{0,20}(만들|구현|처리|보장|연동|운영)\S*(까|지|나요) | (만들|구현해|개발해|정해)어?야 | 일관성 | 가용성"),
    (Design, 1, r"아키텍처 | 스키마 | 구조 | 모놀리 | 마이크로서비스 | 파이프라인 | \bmsa\b"),

    (Debug, 3, r"^^(debug|fix|diagnose|troubleshoot|investigate)\b | \btrack\s(\w+\s)?down\b | \broot\scause\b
        | \b(find|figure\sout|work\sout|see|understand)\s(out\s)?(why|the\s(cause|bug|leak|culprit))\b
        | \bwhat('s|\sis|\scould\sbe|\smight\sbe)\s(going\s(on|wrong)|wrong|causing|happening)\b | \bwhat\s(happened|gives|broke|went\swrong)\b
        | \bdoing\swrong\b | \bwhy\s(\w+(n't)?\s)(my|our|this|these|it|i|we)\b | (^|[.?!]\s)why\?"),
    (Debug, 2, r"\b(crash(es|ed|ing)?|hang(s|ing)|freez(es|ing)|fail(s|ed|ing)|panics|segfault\w*|deadlock(s|ed|ing)|leak(s|ing)|throws|throwing|dies|died
          |tim(es|ing|ed)\sout|broke|broken|breaks|stuck|stalls|flaky|oom-?kill\w*|corrupted|garbled|disappear\w*|vanish\w*|flickers?|spikes|climbs|exits)\b"),
    (Debug, 2, r"\b(doesn't|does\snot|don't|won't|isn't|aren't|is\snot|never|no\slonger|can't|cannot|stop(s|ped)|refuses\sto)\s(\w+ly\s|be\s|get\w*\s)?
          (work|load|start|run|compil|build|connect|render|updat|fir|show|respond|open|sav|send|trigger|return|finish|appear|arriv|receiv|call|reach|resolv)\w*
        | \bnothing\shappens\b | \bkeeps\s\w+ing\b | \b(get|gets|getting|got|returns?|returning|seeing)\s(an?\s|the\s)?(\w+\s)?([45]\d\ds?|errors?|exception|null|undefined|nan|empty|wrong|stale|duplicates?)\b"),
    (Debug, 2, r"\b(should|expect\w*|supposed\sto)\b[^.?\n]{0,80}\b(but|instead|yet)\b | \b(works?|pass(es)?|fine)\b[^.?\n]{0,50}\bbut\s(not|fail|break|on|in)\w*
        | \beven\sthough\b | \b(is|are|comes?\s(out|back)|shows?)\s(\w+\s)?(wrong|blank|missing|off\sby|duplicated)\b"),
    (Debug, 2, r"\b(after|since)\s(\w+('s)?\s){0,3}(upgrad|updat|bump|deploy|migrat|switch|mov|releas|restart|enabl)\w* | \bused\sto\s(work|take|be)\b
        | \bsuddenly\b | \bregress\w+ | \bnow\s(takes|fails|returns|shows)\b | \b(yesterday|last\s(week|night))\b[^.?\n]{0,40}\b(now|today)\b"),
    (Debug, 2, r"\b(intermittent\w*|randomly|sometimes|occasionally|sporadic\w*|twice|forever)\b | \bonly\s(happens|shows|occurs|fails|on|in|when)\b | \breproduc\w+"),
    (Debug, 2, r"\b(complain\w*|reject(s|ed)|denied|refused|unable\sto|not\s(found|allowed|defined|working)|undefined|nan|drops?|dropped|ignor(es|ed)|skips|loses|lost
          |incorrect\w*|unexpected\w*|mismatch\w*|garbage|glitch\w*|lag(s|gy)|sluggish|restarts|restarting|unresponsive|out\sof\s(memory|sync|order)|no\sreason)\b
        | \bbut\s(\w+('s)?\s){0,4}(no|not|never|nothing|still|\w+n't)\b | (^|[.?!]\s)help\W*$ | \bwhat\s(am\si|are\swe)\smissing\b"),
    (Debug, 2, r"\bany\s(clues?|hints?|guess\w*)\b | \bwhat('s|\sis)\s\w+ing\b | \bthan\s(it|they)\s(should|used)\b | \bthan\s(expected|before|usual)\b
        | \b(although|despite|no\smatter)\b | \bfor\s(some|certain|a\sfew)\s(users|customers|requests|files|people)\b | \bwhere\s[^.?\n]{0,40}\bcoming\sfrom\b"),
    (Debug, 1, r"\b(errors?|bug|exception|stack\s?trace|timeouts?|slow)\b"),
    (Debug, 3, r"고쳐 | 원인 | 디버[그깅] | 해결(해|하|할|\s?방법) | 왜\s?(이러|이럴|이래|이런|그러|그럴|그런|그래|안) | 뭐가\s?(문제|잘못) | (에러|오류|버그)[를을]?\s?(좀\s)?(수정|잡아)"),
    (Debug, 2, r"안\s?(돼|되|됩|됨|나와|나옵|떠|뜨|뜹|먹|보여|보입|열|와요|옵) | [되하지]지\s?않 | 반응이\s?없 | (에러|오류|예외|경고)[가이]?\s?(나|납|남|났|떠|뜨|뜹|발생)"),
    (Debug, 2, r"실패(해|합|하|함|했) | 죽(어|는|습|었) | 멈[춰추춥춤췄] | 깨[져지집짐졌] | 느려[져지집졌] | 튕 | 터[져지집졌] | 끊[겨기깁] | 사라[져지집졌] | 누수 | 먹통 | 무한\s?(루프|로딩) | 두\s?번씩?\s | 중복으로"),
    (Debug, 2, r"갑자기 | 가끔 | 간헐 | 자꾸 | 어제까지 | 에서만 | (배포|업데이트|업그레이드)\S*\s?(후|이후|뒤) | 더니 | [어아해]야\s?하는데"),
    (Debug, 2, r"수\s?없다 | 틀어[져집졌] | 이상(해|하|합) | 계속 | 재시작 | 누락 | 꼬[여입였] | 느[려립]요? | 밀[려립] | 거부 | 타임아웃 | 안\s\S+(요|다)(\W|$) | 못\s?(찾|하|해|합|읽|불러)"),
    (Debug, 1, r"에러 | 오류 | 버그"),

    (Idea, 3, r"\bbrainstorm\w* | \b(come|coming)\sup\swith\b | \b(dream|think)\sup\b | \bideas\b | \ban\sidea\b | \bspitball\w* | \bideate\b
        | ^^(pitch|invent|imagine|riff)\b | \bthrow\s(out|some|me)\b | \binspiration\b"),
    (Idea, 3, r"^^suggest\b | \bsuggestions\sfor\b | \bwhat\s(should|could|can)\s(i|we)\s(name|call|build|make|write\sabout|talk\sabout)\b"),
    (Idea, 2, r"\b(some|few|several|many|more|other|bunch\sof|list\sof|dozen|three|four|five|six|seven|eight|ten|twenty|\d+)\s(\w+[\s,-]+){0,2}
          (ways|options|names|themes|topics|features|possibilities|alternatives|concepts|titles|taglines|slogans|projects|experiments|angles|uses|directions)\b"),
    (Idea, 2, r"\b(what|how)\s(\w+\s){0,4}(could|might)\s(i|we|it|you|an?|our|my)\b | \bwhat\sif\b | \b(what|how)\selse\b | \bwhat\swould\smake\b"),
    (Idea, 2, r"\b(creative|unusual|novel|wild|fun|quirky|crazy|unconventional|catchy|playful|offbeat|surprising|interesting|innovative|clever|weird(er)?\s(is|the))\b
        | \bthink\s(freely|big|outside)\b | \bblue[\s-]sky\b | \bstand\sout\b"),
    // Open-ended wishes: for many things, for new things, or for a name.
    (Idea, 3, r"\binspire\b | \bdream\b | \bthink\sof\b | ^^name\s(my|our|this|the|an?)\b | \b(code|nick)names?\b | \bnames?\sfor\b | \bsurprise\sme\b
        | \bwhat\sare\ssome\b | \bwhat\s(\w+\s){1,3}(could|might)\b"),
    (Idea, 2, r"\b(possible|potential|fresh|cool|neat|original|alternative|new|different)\s(\w+\s)?(\w+s)\s(for|to|that|we|i)\b
        | \b(ways|angles|themes|topics|prizes|activities|things|games|uses|gimmicks|perks|opportunities|suggestions|candidates|possibilities)\s(for|to|that|we|i|about|of)\b
        | \bwhere\s(could|might)\b"),
    (Idea, 1, r"\b(promote|market\w*|grow|growth|engag\w+|attract|revenue|viral|retention|community|weekend|delight\w*|exciting|boring)\b"),
    (Idea, 2, r"\b(options|suggestions|alternatives)\? | \b(what|which)\s(\w+\s){1,2}would\b | \bsomething\s(to|new|different|that)\b
        | \b(good|nice|cool)\s(things?|projects?|topics?|names?)\b | \bwhat\s(can|should)\s(i|we)\s(do|create|offer|give|try)\b"),
    (Idea, 1, r"\b(hackathon|side[\s-]projects?|startup|mascot|moneti[sz]\w+)\b"),
    (Idea, 3, r"아이디어 | 브레인스토밍 | 지어\s?(줘|주|봐) | 제안 | 던져 | 떠올려 | 작명 | 발상 | 상상해 | 뽑아\s?(줘|주|봐)"),
    (Idea, 2, r"(뭐가|어떤\s?게|어떤\s?것들?이|무엇이)\s?있을 | 만한 | 없을까 | 추천 | [뭘걸]\s?\S+\s?(볼\s?)?수\s?있을까"),
    (Idea, 2, r"(몇|여러|다섯|열|\d+)\s?(개|가지) | 자유롭게 | 참신 | 기발 | 창의 | 재미있 | 재밌 | 색다른 | 독특 | 다양한"),
    (Idea, 2, r"후보 | 주제 | 소재 | 이것저것 | 생각해\s?(보|봐) | 네이밍\s?(좀|해) | 슬로건 | 영감 | 신박 | 새로운 | (방법|방안|것|기능)들 | 뭐가\s?좋을 | 토이 | 생각나는 | [뭘뭐]\s?(만들|해\s?보|하면)"),
    (Idea, 1, r"공모전 | 해커톤 | 사이드\s?프로젝트 | 홍보 | 이벤트 | 마케팅 | 수익 | 활용 | 늘릴 | 높일"),

    (General, 3, r"^^(explain|summari[sz]e|translate|convert|define|describe|rewrite|rephrase|reword|teach|compare|turn\s(this|these)|tell\sme\sabout|show\sme|calculate|make\sthis)\b
        | \bdifferences?\sbetween\b | \bwhat\sdoes\b[^.?\n]{0,60}\b(mean|do|match|stand\sfor)\b | \bhow\s(does|do)\b[^.?\n]{0,60}\b(work|differ)\b"),
    (General, 2, r"^(write|draft|generate)\s(me\s)?(an?|the)\b"),
    (General, 2, r"^(in\s\S+\s)?(what(\sis|'s|\sare)|who|when|which\s\w+\s(is|does|did)|how\s(do|can)\si|how\sto|can\si|is\sthere|why\s(is|are|does|do))\b"),
    (General, 3, r"^what(\sis|'s)\san?\s[^.?\n]{1,50}\?$ | \b(syntax|command|flag|shortcut|example|history|meaning|definition)\s(for|of|to)\b"),
    (General, 3, r"설명 | 차이 | 번역 | 요약 | 변환 | 무슨\s?(뜻|의미) | 뭐(예요|야|에요|죠) | (뭔가요|무엇인가|뭔지) | 어떤\s?역할"),
    (General, 2, r"(방법|법|명령어|문법|단축키)[을를이가]?\s?(좀\s)?알려 | (작성해|써)\s?(줘|주) | 개념 | 원리 | 언제 | 누가 | 역사 | 예제 | 예시 | 어떻게\s?(달라|다른|동작|작동)"),
];

/// A yes-or-no question about "this" or "our" something. It asks for a review only if there is also
/// something to judge, since "Does this library run on Windows?" has the same form.
const ABOUT_THIS: &str = r"(?x) (^|[.?!:]\s)(is|are|does|do|will|would|could|can|should|did|have|has)\s
    (there\s[^.?\n]{0,50})?(this|these|my|our|it|that)\b";
/// The start of a question on what to do. It is about something that has not been built yet.
const DECISION: &str = r"(?x)
    (^|[.?!:,\n]\s*)(
        (should|shall|ought)(n't)?\s(\w+\s){1,2}
      | (is|would|will|does)\s(it|now)\s(still\s|really\s|ever\s)?(be\s)?(worth|time|better|best|wise|smart|(more\s\w+|\w+er)\s(to|if)|makes?\s(more\s)?sense|pay
          |an?\s(good|bad|better)\s(idea|time|move)|a\smistake|the\s(right\s)?time|too\s(early|late|soon))\b
      | (is|are|would)\s[^.?\n]{1,60}\s(worth\s(it|the|\w+ing)|better\soff|benefit\sfrom|the\s(right|best|better)\s(choice|tool|fit|call)|a\s(good|better)\s(fit|choice))\b
      | (do|does)\s(we|i|(this|our|my)\s\w+)\s(really\s|still\s|even\s)?need\b
      | (can|could|must)\s(we|(this|our|my|the)\s\w+)\s(move|migrate|switch|replace|drop|split|scale)\b
    )
    | 야\s?(할까|하나|될까|하는지) | (옮기|바꾸|나누|전환하|도입하|교체하)는\s?(게|것이|편이)";
/// Questions of that form which ask for a verdict on finished work.
const ACCEPTANCE: &str = r"(?x) \bshould\s(\w+\s){1,4}(accept|merge|approve|ship|trust|worr[iy]|reject|pass)(e?d|ped)?\b(\s(it|this|that|these|about|as|review)\b|\?)";

/// Marks of a question or a request. Prose without any only reports something, and people report
/// what has gone wrong.
const ASKS: &str = r"(?x) \? | \b(please|need|want|looking\sfor|wondering|i'd|we'd|let's|help\sme|should|how|what|which)\b
    | (^|[.!:\n]\s*)(look|check|read|list|find|be|tell|give|show|make|help|compare|count|sort|create|(i|we)\shave\sto)\s
    | (^|[.!:\n]\s*)\w+\s(me|us|my|our|this|these|an?|the|some|out|up|how)\b
    | 줘 | 주세요 | 줄래 | 부탁 | 싶 | 필요 | 궁금 | 고민 | 보자 | 까요?(\W|$) | 나요\W*\? | 가요 | 려고 | 해야";
/// A sentence that starts with one of these has a subject, whatever follows it.
const SUBJECTS: &str = r"\b(after|since|when|whenever|on|in|for|all|half|once|but|and|from|with|i|we)\s(my|our|this|these|an?|the|some)\b";
/// A phrase such as one types into a search box: short, and not ended as a sentence is.
const FRAGMENT: &str = r"^(\S+\s+){0,5}\S*[^.!요다어아네함음됨돼\s]$";
/// A question that mentions none of these is about the world, not about the asker's work.
const PERSONAL: &str =
    r"\b(i|we|my|our|me|us|you|this|these|it|some|for|could|would|should|might)\b";

static COMPILED: LazyLock<Vec<Regex>> = LazyLock::new(|| {
    let compile = |source: &str| pattern(&format!("(?x){}", source.replace("^^", CLAUSE)));
    RULES.iter().map(|(_, _, source)| compile(source)).collect()
});

pub(super) fn signals(prose: &str, parts: &Parts) -> Vec<Signal> {
    // With code at hand, "Should this be a constant?" asks for a review of it.
    let decision = (regex!(DECISION).find(prose))
        .filter(|_| !parts.has_code() && !regex!(ACCEPTANCE).is_match(prose));
    let prose = regex!(NOT_SIGNALS).replace_all(prose, "_");
    let mut worded: Vec<_> = RULES
        .iter()
        .zip(&*COMPILED)
        .filter_map(|(rule, regex)| {
            let found = regex.find(&prose)?.as_str();
            Some((
                rule.0,
                rule.1,
                found.trim_matches(|c: char| !c.is_alphanumeric()),
            ))
        })
        .collect();
    if let Some(decision) = decision {
        // Words of judgement in such a question are about the options, and not about any work.
        if !(worded.iter()).any(|(mode, weight, _)| *mode == Review && *weight == 3) {
            worded.retain(|(mode, ..)| *mode != Review);
        }
        let found = decision
            .as_str()
            .trim_matches(|c: char| !c.is_alphanumeric());
        worded.push((Design, if decision.start() == 0 { 3 } else { 2 }, found));
    } else if let Some(question) = regex!(ABOUT_THIS).find(&prose)
        && ((parts.has_code() && !parts.trace) || worded.iter().any(|(mode, ..)| *mode == Review))
    {
        let found = question
            .as_str()
            .trim_matches(|c: char| !c.is_alphanumeric());
        worded.push((Review, 3, found));
    }
    let asks_otherwise = worded
        .iter()
        .any(|(mode, weight, _)| *mode != Debug && *weight >= 2);
    let sentence = prose.split_whitespace().count() >= 4 && !regex!(FRAGMENT).is_match(&prose);
    let reports = sentence && !regex!(ASKS).is_match(&regex!(SUBJECTS).replace_all(&prose, "_"));
    let factual = regex!(r"^(is|are|does|do|can|wh\w+|how)\b.*\?$").is_match(&prose)
        && !regex!(PERSONAL).is_match(&prose);
    let shapes = [
        parts.diff.then_some((Review, 2, "a pasted diff")),
        parts.trace.then_some((Debug, 2, "a pasted error")),
        (parts.has_code() && !parts.trace && !parts.diff).then_some((Review, 1, "pasted code")),
        (reports && !asks_otherwise && !parts.diff).then_some((
            Debug,
            2,
            "a report with no request",
        )),
        factual.then_some((General, 1, "a question of fact")),
    ];
    (worded.into_iter().chain(shapes.into_iter().flatten()))
        .map(|(mode, weight, found)| Signal {
            mode,
            weight,
            found: one_line(found, 40),
        })
        .collect()
}

pub(super) struct Signal {
    pub(super) mode: Mode,
    pub(super) weight: u32,
    pub(super) found: String,
}
