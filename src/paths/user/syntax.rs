//! Splits C++, Python and PTX text into tokens and comma-separated lists.

/// Splits `text` at the commas that no bracket or quote encloses. `None` if the brackets or quotes are unbalanced.
pub(super) fn split_list(text: &str) -> Option<Vec<&str>> {
    let (mut items, mut item_start, mut closers) = (Vec::new(), 0, Vec::new());
    for (offset, character) in text.char_indices() {
        match character {
            _ if closers.last() == Some(&character) => drop(closers.pop()),
            _ if matches!(closers.last(), Some('"' | '\'')) => {}
            '(' => closers.push(')'),
            '[' => closers.push(']'),
            '{' => closers.push('}'),
            '<' => closers.push('>'),
            '"' | '\'' => closers.push(character),
            ')' | ']' | '}' | '>' => return None,
            ',' if closers.is_empty() => {
                items.push(text[item_start..offset].trim());
                item_start = offset + 1;
            }
            _ => {}
        }
    }
    items.extend((!text.trim().is_empty()).then(|| text[item_start..].trim()));
    closers.is_empty().then_some(items)
}

pub(super) fn is_identifier(text: &str) -> bool {
    text.starts_with(|c: char| !c.is_ascii_digit()) && text.chars().all(is_identifier_character)
}

fn is_identifier_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || "_$".contains(character)
}

/// The identifiers, keywords and numbers in `text`.
pub(super) fn split_words(text: &str) -> impl DoubleEndedIterator<Item = &str> {
    text.split(|character| !is_identifier_character(character)).filter(|word| !word.is_empty())
}

/// The last component of a qualified C++ name, without template arguments or ABI tags: `gelu` for `llm::gelu<T>`.
pub(super) fn get_unqualified_name(name: &str) -> &str {
    split_words(name.split(['<', '[', '{']).next().unwrap_or(name)).next_back().unwrap_or(name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lists_split_only_at_unenclosed_commas() {
        assert_eq!(split_list("x, A<1, 2>{3, 4}, S='a,('"), Some(vec!["x", "A<1, 2>{3, 4}", "S='a,('"]));
        assert_eq!(split_list("x,,"), Some(vec!["x", "", ""]));
        assert_eq!(split_list(" "), Some(Vec::new()));
        for unbalanced in ["f(x", "x)", "(]", "'x"] {
            assert_eq!(split_list(unbalanced), None, "{unbalanced}");
        }
    }

    #[test]
    fn unqualified_names_omit_namespaces_and_arguments() {
        for name in ["gelu", "llm::gelu<T, llm::Act::Erf>", "__main__::gelu[abi:v1]", "(anonymous namespace)::gelu"] {
            assert_eq!(get_unqualified_name(name), "gelu", "{name}");
        }
    }
}
