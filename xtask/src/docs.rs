//! The pages of `docs/` that come from the code.

use anyhow::Result;

use crate::in_repository;

fn pages() -> Result<[(&'static str, String); 2]> {
    let schema = serde_json::to_string_pretty(&schemars::schema_for!(leftovers_core::Config))?;
    Ok([("docs/rules.md", leftovers_core::rules_page()), ("docs/config.schema.json", schema + "\n")])
}

pub(crate) fn write() -> Result<()> {
    pages()?.into_iter().try_for_each(|(path, content)| Ok(std::fs::write(in_repository(path), content)?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_generated_pages_are_current() {
        for (path, content) in pages().unwrap() {
            let committed = std::fs::read_to_string(in_repository(path)).unwrap();
            assert!(committed == content, "{path} is out of date; run `cargo xtask docs`");
        }
    }
}
