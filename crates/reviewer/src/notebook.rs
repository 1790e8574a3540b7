//! Tells a Jupyter notebook's outputs from its source.

/// For each line of one version of a notebook, whether it lies wholly inside a list of outputs.
/// Brackets decide and indentation does not, so that no source can pass for output.
pub(crate) fn outputs(lines: &[&str]) -> Vec<bool> {
    let mut depth = 0_usize;
    let is_output = |line: &&str| {
        if depth == 0 {
            depth = usize::from(line.trim() == r#""outputs": ["#);
            return false;
        }
        let mut in_string = false;
        let mut bytes = line.bytes();
        while let Some(byte) = bytes.next().filter(|_| depth > 0) {
            match byte {
                b'\\' => _ = bytes.next(),
                b'"' => in_string = !in_string,
                b'[' if !in_string => depth += 1,
                b']' if !in_string => depth -= 1,
                _ => {}
            }
        }
        depth > 0
    };
    lines.iter().map(is_output).collect()
}
