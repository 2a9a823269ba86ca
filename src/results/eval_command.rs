//! Formats the `eval` command line that reproduces one output of a row.

use super::{KernelOrigin, Row, Run};
use crate::{number::Value, util::quote_for_shell};

impl Run {
    /// The command that runs the kernel of `row` at `input`. `None` if the run does not record how to make that kernel.
    pub fn format_eval_command(&self, row: &Row, input: &[Value]) -> Option<String> {
        let mut words: Vec<String> = vec!["ulpscope".into(), "eval".into(), row.op.clone()];
        words.extend(input.iter().map(Value::to_string));
        let mut add_option = |option: &str, value: &str| words.extend([option.into(), value.into()]);
        add_option("--dtype", &row.dtype.to_string());
        add_option("--paths", &row.path);
        row.out_dtype.inspect(|dtype| add_option("--out-dtype", &dtype.to_string()));
        if !row.get_result_format().describe_modes().is_empty() {
            add_option("--rounding", row.rounding.into());
            add_option("--overflow", row.overflow.into());
        }
        row.definition.as_ref().inspect(|formula| add_option("--define", &format!("{}={formula}", row.op)));

        let tools = &self.environment_of(row).tool_paths;
        tools.nvrtc.as_ref().inspect(|file| add_option("--nvrtc", file));
        tools.libdevice.as_ref().inspect(|file| add_option("--libdevice", file));
        tools.python.iter().for_each(|(tool, python)| add_option("--python", &format!("{tool}={python}")));
        match &row.origin {
            None => {}
            Some(KernelOrigin::User { definition, flags, signature }) => {
                add_option("--kernel", &format!("{}={}", row.path, definition.as_ref()?));
                let kernel_name = row.path.split('+').next()?;
                signature
                    .as_ref()
                    .inspect(|signature| add_option("--signature", &format!("{kernel_name}={signature}")));
                words.extend(flags.iter().map(|flag| format!("--kernel-flag={flag}")));
            }
            Some(KernelOrigin::Exported { definition, .. }) => add_option("--kernel", definition),
            Some(KernelOrigin::Fitted { code, .. }) => {
                add_option("--from-run", &code.as_ref().and(self.file.as_ref())?.to_string_lossy());
            }
        }
        Some(words.iter().map(|word| quote_for_shell(word)).collect::<Vec<_>>().join(" "))
    }
}
