//! Parses `--signature`: the arguments of a user's function in order, and the launch settings of a kernel.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::syntax::{is_identifier, split_list, split_words};
use crate::{
    error::{Result, bail, ensure, error},
    expr::MAX_LENGTH,
    number::ARGUMENTS,
    ops::Problem,
    paths::{Description, Entry},
};

const IN_PLACE_SUFFIX: &str = ":out";
const MAX_THREADS: u32 = 1024;
const WARP_SIZE: u32 = 32;
/// The dynamic shared memory that a kernel can have without opting in to more.
const MAX_SHARED_BYTES: u32 = 48 << 10;

/// What a signature passes for one parameter.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) enum Argument {
    /// `x`, `y` or `z`, by index.
    Input(usize),
    /// `x:out`: an input that the result overwrites.
    InPlace(usize),
    /// `out`.
    Output,
    /// `xy`: rows that each hold `d` values of x, and then `d` values of y.
    GatedInputs,
    /// `n`: the number of inputs.
    Count,
    /// `d`: the number of inputs of one block.
    RowLength,
    /// `rows`: the number of blocks.
    RowCount,
    /// A literal, or an expression in the function's language.
    Expression(String),
}

impl Argument {
    fn parse(text: &str) -> Result<Self> {
        let find_input = |name: &str| ARGUMENTS.iter().position(|&argument| argument == name);
        if let Some(name) = text.strip_suffix(IN_PLACE_SUFFIX).filter(|name| !name.ends_with(':')) {
            let index = find_input(name.trim());
            return index.map(Self::InPlace).ok_or_else(|| error!(InvalidArgument, "only x, y or z can have `:out`"));
        }
        Ok(match text {
            "" => bail!(InvalidArgument, "an argument is empty"),
            "out" => Self::Output,
            "xy" => Self::GatedInputs,
            "n" => Self::Count,
            "d" => Self::RowLength,
            "rows" => Self::RowCount,
            _ => find_input(text).map_or_else(|| Self::Expression(text.into()), Self::Input),
        })
    }

    /// Whether a kernel receives it as a pointer to a buffer.
    pub fn is_buffer(&self) -> bool {
        matches!(self, Self::Input(_) | Self::InPlace(_) | Self::Output | Self::GatedInputs)
    }

    /// Whether it has no meaning for a function that computes one value.
    pub fn needs_launch(&self) -> bool {
        matches!(self, Self::GatedInputs | Self::Count | Self::RowLength | Self::RowCount)
    }

    /// Whether it is the variable `name`, or an expression that contains it.
    pub fn contains_variable(&self, name: &str) -> bool {
        match self {
            Self::GatedInputs => ARGUMENTS[..2].contains(&name),
            _ => split_words(&self.to_string()).any(|word| word == name),
        }
    }
}

impl fmt::Display for Argument {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Input(index) => f.write_str(ARGUMENTS[*index]),
            Self::InPlace(index) => write!(f, "{}{IN_PLACE_SUFFIX}", ARGUMENTS[*index]),
            Self::Output => f.write_str("out"),
            Self::GatedInputs => f.write_str("xy"),
            Self::Count => f.write_str("n"),
            Self::RowLength => f.write_str("d"),
            Self::RowCount => f.write_str("rows"),
            Self::Expression(text) => f.write_str(text),
        }
    }
}

/// The launch settings of a signature. `None` selects the default.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct LaunchSettings {
    pub threads: Option<u32>,
    pub per_block: Option<u32>,
    pub shared_bytes: Option<u32>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct CallSignature {
    pub positional: Vec<Argument>,
    /// `NAME=VALUE` items, for Python's parameters.
    pub keywords: Vec<(String, Argument)>,
    pub settings: LaunchSettings,
}

/// Whether `name` is that of a Triton constant for the number of inputs of a block, such as `BLOCK_SIZE`.
pub(super) fn is_block_size_name(name: &str) -> bool {
    name.to_ascii_uppercase().contains("BLOCK")
}

pub(super) fn parse_inputs_per_block(name: &str, text: &str) -> Result<u32> {
    let count =
        text.parse().ok().filter(|count: &u32| count.is_power_of_two() && *count <= Entry::MAX_INPUTS_PER_BLOCK);
    count.ok_or_else(|| {
        error!(InvalidArgument, "{name} is {text}, but must be a power of two up to {}", Entry::MAX_INPUTS_PER_BLOCK)
    })
}

fn parse_bounded_integer(name: &str, text: &str, range: std::ops::RangeInclusive<u32>) -> Result<u32> {
    text.parse().ok().filter(|value| range.contains(value)).ok_or_else(|| {
        error!(InvalidArgument, "{name} is {text}, but must be an integer from {} to {}", range.start(), range.end())
    })
}

impl CallSignature {
    pub fn parse(text: &str) -> Result<Self> {
        ensure!(text.chars().count() <= MAX_LENGTH, InvalidArgument, "it may have at most {MAX_LENGTH} characters");
        ensure!(!text.contains(char::is_control), InvalidArgument, "it must be one line");
        let items = split_list(text).ok_or_else(|| error!(InvalidArgument, "its brackets or quotes are unbalanced"))?;
        ensure!(!items.is_empty(), InvalidArgument, "it is empty; write the arguments in order, as in out,x,n");
        let (mut signature, mut names) = (Self::default(), Vec::new());
        for item in items {
            let assignment = item.split_once('=').map(|(name, value)| (name.trim(), value.trim()));
            let Some((name, value)) = assignment.filter(|(name, _)| is_identifier(name)) else {
                signature.positional.push(Argument::parse(item)?);
                continue;
            };
            let setting_name = if name == "num_warps" { "threads" } else { name };
            ensure!(!names.contains(&setting_name), InvalidArgument, "it gives {setting_name} twice");
            names.push(setting_name);
            let LaunchSettings { threads, per_block, shared_bytes } = &mut signature.settings;
            match name {
                "threads" => *threads = Some(parse_bounded_integer(name, value, 1..=MAX_THREADS)?),
                "num_warps" => {
                    *threads = Some(WARP_SIZE * parse_bounded_integer(name, value, 1..=MAX_THREADS / WARP_SIZE)?)
                }
                "per_block" => *per_block = Some(parse_inputs_per_block(name, value)?),
                "shared_bytes" => *shared_bytes = Some(parse_bounded_integer(name, value, 0..=MAX_SHARED_BYTES)?),
                _ => signature.keywords.push((name.into(), Argument::parse(value)?)),
            }
        }
        let output_count = signature.count_outputs();
        ensure!(output_count <= 1, InvalidArgument, "it has {output_count} outputs, and an op has one");
        Ok(signature)
    }

    /// `x`, `x,y` or `x,y,z`.
    pub fn from_inputs(problem: &Problem) -> Self {
        Self { positional: (0..problem.op.arity()).map(Argument::Input).collect(), ..Self::default() }
    }

    pub fn list_arguments(&self) -> impl Iterator<Item = &Argument> {
        self.positional.iter().chain(self.keywords.iter().map(|(_, argument)| argument))
    }

    pub fn count_outputs(&self) -> usize {
        self.list_arguments().filter(|argument| matches!(argument, Argument::Output | Argument::InPlace(_))).count()
    }

    /// Whether only a kernel can have this signature.
    pub fn needs_launch(&self) -> bool {
        self.settings != LaunchSettings::default() || self.list_arguments().any(Argument::needs_launch)
    }

    /// Fails unless the signature passes every argument of the op, and no other.
    pub fn validate_inputs(&self, problem: &Problem) -> Result<()> {
        let (op_name, parameters) = (&problem.op.name, problem.op.format_parameters());
        for (index, name) in ARGUMENTS.into_iter().enumerate() {
            let is_passed = self.list_arguments().any(|argument| argument.contains_variable(name));
            ensure!(
                is_passed == (index < problem.op.arity()),
                InvalidArgument,
                "the signature {self} has {}{name}, but the op is {op_name}({parameters})",
                if is_passed { "" } else { "no " }
            );
        }
        Ok(())
    }

    /// Fails unless a CUDA device function can take the signature.
    pub fn validate_for_device_function(&self, function: &str, problem: &Problem) -> Result<()> {
        self.reject_launch_items(function)?;
        self.reject_keywords()?;
        self.validate_inputs(problem)
    }

    /// Fails if the signature has items that only a kernel takes.
    pub fn reject_launch_items(&self, function: &str) -> Result<()> {
        ensure!(
            !self.needs_launch(),
            InvalidArgument,
            "{function} is not a kernel, so its signature cannot have n, d, rows, xy or launch settings"
        );
        Ok(())
    }

    /// Records the signature in the note of `description`.
    pub fn annotate(&self, description: Description) -> Description {
        let notes: Vec<String> = [format!("signature {self}")].into_iter().chain(description.note).collect();
        Description { note: Some(notes.join("; ")), ..description }
    }

    /// Fails if the signature has `NAME=VALUE` arguments, which only Python's functions take.
    pub fn reject_keywords(&self) -> Result<()> {
        let Some((name, _)) = self.keywords.first() else { return Ok(()) };
        bail!(
            InvalidArgument,
            "{name} is not a launch setting (threads, per_block or shared_bytes), and only a Python function takes \
             arguments by name"
        )
    }
}

impl fmt::Display for CallSignature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let LaunchSettings { threads, per_block, shared_bytes } = self.settings;
        let settings = [("threads", threads), ("per_block", per_block), ("shared_bytes", shared_bytes)];
        let items: Vec<String> = (self.positional.iter().map(Argument::to_string))
            .chain(self.keywords.iter().map(|(name, argument)| format!("{name}={argument}")))
            .chain(settings.into_iter().filter_map(|(name, value)| Some(format!("{name}={}", value?))))
            .collect();
        f.write_str(&items.join(","))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::number::Dtype;

    #[test]
    fn parsing_and_formatting_round_trip() {
        for text in ["out,xy,d", "x:out,n,1.702,BLOCK=1024,cols=d", "x,lib::out,Tag<1, 2>{},threads=64,per_block=512"] {
            assert_eq!(CallSignature::parse(text).unwrap().to_string(), text);
        }
        assert_eq!(CallSignature::parse(" y:out , x,num_warps = 8").unwrap().to_string(), "y:out,x,threads=256");
    }

    #[test]
    fn invalid_signatures_name_the_cause() {
        let cases = [
            ("", "is empty"),
            ("x,,n", "an argument is empty"),
            ("x,Tag{", "unbalanced"),
            ("x\n", "one line"),
            ("x:out,out", "2 outputs"),
            ("n:out", "only x, y or z"),
            ("x,threads=0", "from 1 to 1024"),
            ("x,threads=64,num_warps=2", "threads twice"),
            ("x,per_block=1000", "power of two up to 4096"),
            ("x,shared_bytes=-1", "from 0 to 49152"),
        ];
        for (text, expected) in cases {
            let message = CallSignature::parse(text).unwrap_err().to_string();
            assert!(message.contains(expected), "{text}: {message}");
        }
    }

    #[test]
    fn inputs_must_match_the_arity() {
        let validate = |text, op| CallSignature::parse(text)?.validate_inputs(&Problem::named(op, Dtype::F32)?);
        assert_eq!((validate("out,xy,d", "div"), validate("Half(x),0x1p3", "exp")), (Ok(()), Ok(())));
        assert!(validate("out,x,n", "div").unwrap_err().to_string().contains("has no y, but the op is div(x, y)"));
        assert!(validate("out,xy,d", "exp").unwrap_err().to_string().contains("has y, but the op is exp(x)"));
    }
}
