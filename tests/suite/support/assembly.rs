//! Questions about a module's assembly text.

use spirula::Output;

/// The instructions of a module, each as its words from the opcode on.
pub struct Assembly(Vec<Vec<String>>);

impl Assembly {
    pub fn of(output: &Output) -> Assembly {
        let words =
            |line: &str| line.split_whitespace().skip_while(|word| !word.starts_with("Op")).map(String::from).collect();
        let text = output.assembly().unwrap();
        Assembly(text.lines().filter(|line| !line.starts_with(';')).map(words).collect())
    }

    /// How many instructions hold all the words of `pattern` in order: `OpIMul`, `OpExtInst fma`, `OpCapability Int64`.
    pub fn count(&self, pattern: &str) -> usize {
        let matches = |instruction: &&Vec<String>| {
            let mut words = instruction.iter();
            pattern.split_whitespace().all(|wanted| words.any(|word| word == wanted))
        };
        self.0.iter().filter(matches).count()
    }

    /// Whether any instruction matches `pattern`, as in [`Assembly::count`].
    pub fn has(&self, pattern: &str) -> bool {
        self.count(pattern) > 0
    }

    /// The opcodes of the instructions in functions' blocks, without the labels.
    pub fn body_opcodes(&self) -> Vec<&str> {
        let opcodes = self.0.iter().filter_map(|instruction| instruction.first()).map(String::as_str);
        let is_frame =
            |opcode: &&str| ["OpFunction", "OpFunctionParameter", "OpFunctionEnd", "OpLabel"].contains(opcode);
        opcodes.skip_while(|&opcode| opcode != "OpFunction").filter(|opcode| !is_frame(opcode)).collect()
    }
}

impl std::fmt::Display for Assembly {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.iter().try_for_each(|instruction| writeln!(f, "{}", instruction.join(" ")))
    }
}
