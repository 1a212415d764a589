//! Keeps the imports of each crate in the order that `docs/project/architecture.md` describes.
#![cfg(test)]

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use syn::visit::{self, Visit};
use syn::{Expr, ItemMod, ItemUse, UseTree};
use walkdir::WalkDir;

/// A module belongs to the longest entry that it starts with, and imports only from that and earlier ones.
const LAYERS: [(&str, &[&str]); 3] = [
    (
        "leftovers-core",
        &[
            "reasons",
            "model",
            "tools",
            "inventory",
            "graph",
            "installations",
            "upgrades",
            "analysis::verdict",
            "analysis::guards",
            "analysis::context",
            "analysis::rules",
            "analysis::settings",
            "analysis",
            "manifests",
            "report",
            "plan",
            "formats",
        ],
    ),
    ("leftovers-cluster", &["files", "client", "read", "backup", "execute"]),
    (
        "kubectl-leftovers",
        &[
            "exit",
            "signal",
            "render",
            "terminal",
            "args",
            "input",
            "writing",
            "rehearsing",
            "controller",
            "commands",
            "help",
            "cli",
        ],
    ),
];

type ModulePath = Vec<String>;

/// For each module, the paths within its own crate that its code names, tests aside.
struct Crate(BTreeMap<ModulePath, Vec<ModulePath>>);

impl Crate {
    fn read(name: &str) -> Self {
        let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("../crates").join(name).join("src");
        let files = WalkDir::new(&source).into_iter().map(|entry| entry.unwrap().into_path());
        let modules = files.filter(|file| file.extension().is_some_and(|found| found == "rs")).map(|file| {
            let relative = file.strip_prefix(&source).unwrap().with_extension("");
            let names = relative.iter().map(|name| name.to_str().unwrap());
            let module: Vec<_> = names.filter(|name| !["mod", "lib", "main"].contains(name)).collect();
            (module.join("::"), fs::read_to_string(&file).unwrap())
        });
        Self::of(modules)
    }

    fn of(sources: impl Iterator<Item = (String, String)>) -> Self {
        let mut modules = BTreeMap::<ModulePath, Paths>::new();
        for (module, source) in sources {
            let module = module.split_terminator("::").map(str::to_owned).collect();
            modules.entry(module).or_default().visit_file(&syn::parse_file(&source).unwrap());
        }
        let absolute = |module: &ModulePath, path: &ModulePath| {
            let levels_up = path.iter().take_while(|name| *name == "super").count();
            let as_child = [&module[..], &path[..1]].concat();
            match path[0].as_str() {
                "crate" => Some(path[1..].to_vec()),
                "self" => Some([&module[..], &path[1..]].concat()),
                "super" => Some([&module[..module.len() - levels_up], &path[levels_up..]].concat()),
                _ => modules.contains_key(&as_child).then(|| [&module[..], path].concat()),
            }
        };
        let resolve = |(module, paths): (&ModulePath, &Paths)| {
            (module.clone(), paths.0.iter().filter_map(|path| absolute(module, path)).collect())
        };
        Self(modules.iter().map(resolve).collect())
    }

    /// The other modules from which `module` imports.
    fn imports<'a>(&'a self, module: &'a ModulePath) -> impl Iterator<Item = &'a ModulePath> {
        let holder =
            |path: &ModulePath| (0..=path.len()).rev().find_map(|end| self.0.get_key_value(&path[..end]));
        self.0[module].iter().filter_map(holder).map(|(other, _)| other).filter(move |other| *other != module)
    }

    fn imports_against(&self, layers: &[&str]) -> BTreeSet<String> {
        let layer = |module: &ModulePath| {
            let listed = |end| layers.iter().position(|layer| *layer == module[..end].join("::"));
            let found = (1..=module.len()).rev().find_map(listed);
            found
                .or(module.is_empty().then_some(layers.len()))
                .unwrap_or_else(|| panic!("{module:?} is in no layer"))
        };
        let edges = self.0.keys().flat_map(|module| self.imports(module).map(move |other| (module, other)));
        let backward = edges.filter(|(module, other)| layer(other) > layer(module));
        backward
            .map(|(module, other)| format!("{} imports {}", module.join("::"), other.join("::")))
            .collect()
    }

    fn modules_in_a_circle(&self) -> Vec<String> {
        let reaches_itself = |start: &&ModulePath| {
            let (mut pending, mut reached): (Vec<_>, _) = (self.imports(start).collect(), BTreeSet::new());
            while let Some(module) = pending.pop() {
                if reached.insert(module) {
                    pending.extend(self.imports(module));
                }
            }
            reached.contains(start)
        };
        self.0.keys().filter(reaches_itself).map(|module| module.join("::")).collect()
    }
}

#[derive(Default)]
struct Paths(Vec<ModulePath>);

impl Paths {
    fn add(&mut self, prefix: &[String], tree: &UseTree) {
        let with = |name: &syn::Ident| [prefix, &[name.to_string()]].concat();
        match tree {
            UseTree::Path(path) => self.add(&with(&path.ident), &path.tree),
            UseTree::Group(group) => group.items.iter().for_each(|item| self.add(prefix, item)),
            UseTree::Name(name) => self.0.push(with(&name.ident)),
            UseTree::Rename(rename) => self.0.push(with(&rename.ident)),
            UseTree::Glob(_) => self.0.push(prefix.to_vec()),
        }
    }
}

impl Visit<'_> for Paths {
    fn visit_item_use(&mut self, item: &ItemUse) {
        self.add(&[], &item.tree);
    }

    fn visit_path(&mut self, path: &syn::Path) {
        if path.segments.len() > 1 {
            self.0.push(path.segments.iter().map(|segment| segment.ident.to_string()).collect());
        }
        visit::visit_path(self, path);
    }

    fn visit_item_mod(&mut self, module: &ItemMod) {
        if module.ident != "tests" {
            visit::visit_item_mod(self, module);
        }
    }

    // `pub(in crate::graph)` imports nothing.
    fn visit_visibility(&mut self, _: &syn::Visibility) {}
}

#[test]
fn imports_follow_the_layers() {
    for (name, layers) in LAYERS {
        assert_eq!(Crate::read(name).imports_against(layers), BTreeSet::new(), "in {name}");
    }
}

#[test]
fn no_modules_import_each_other() {
    for name in
        LAYERS.map(|(name, _)| name).into_iter().chain(["leftovers-leader", "leftovers-testbed", "../xtask"])
    {
        assert_eq!(Crate::read(name).modules_in_a_circle(), [""; 0], "in {name}");
    }
}

#[test]
fn rules_read_only_through_their_context() {
    let core = Crate::read("leftovers-core");
    let rules: Vec<_> =
        core.0.iter().filter(|(module, _)| module.join("::").starts_with("analysis::rules")).collect();
    assert!(rules.len() > leftovers_core::analysis::Rule::ALL.len());
    for (module, paths) in rules {
        let forbidden =
            paths.iter().flatten().find(|name| ["Graph", "Guards", "Inventory"].contains(&name.as_str()));
        assert_eq!(forbidden, None, "in {}", module.join("::"));
    }
}

/// The keys that a file passes to `labels.get`, `annotations.has` and the like, as far as they are spelt out or constant.
#[derive(Default)]
struct MarkKeys {
    literals: Vec<String>,
    constants: Vec<String>,
}

impl Visit<'_> for MarkKeys {
    fn visit_expr_method_call(&mut self, call: &syn::ExprMethodCall) {
        let receiver = match &*call.receiver {
            Expr::Field(syn::ExprField { member: syn::Member::Named(field), .. }) => field.to_string(),
            Expr::MethodCall(inner) => inner.method.to_string(),
            _ => String::new(),
        };
        let is_of_marks = receiver.ends_with("labels") || receiver == "annotations";
        if call.method == "mark" || (is_of_marks && (call.method == "get" || call.method == "has")) {
            match call.args.first() {
                Some(Expr::Lit(syn::ExprLit { lit: syn::Lit::Str(key), .. })) => {
                    self.literals.push(key.value());
                }
                Some(Expr::Path(key)) => self.constants.extend(key.path.get_ident().map(ToString::to_string)),
                _ => {}
            }
        }
        visit::visit_expr_method_call(self, call);
    }
}

/// The watch and the snapshot know only the marks in the registry, so a verdict may rest on no other.
#[test]
fn verdicts_read_marks_only_by_keys_from_the_registry() {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("../crates/leftovers-core/src");
    let folders = ["inventory", "graph", "installations", "analysis"].map(|layer| source.join(layer));
    let files = folders.iter().flat_map(WalkDir::new).map(|entry| entry.unwrap().into_path());
    let mut seen = 0;
    for file in files.filter(|file| file.extension().is_some_and(|found| found == "rs")) {
        let (text, mut keys) = (fs::read_to_string(&file).unwrap(), MarkKeys::default());
        keys.visit_file(&syn::parse_file(&text).unwrap());
        seen += keys.constants.len();
        keys.constants.retain(|name| text.contains(&format!("const {name}:")));
        assert_eq!([keys.literals, keys.constants].concat(), [""; 0], "in {}", file.display());
    }
    assert!(seen > 10, "only {seen} marks are read");
}

fn example() -> Crate {
    let sources =
        [("low::a", "fn f() { super::super::high::g() }"), ("high", "use crate::{low::a::f};"), ("low", "")];
    Crate::of(sources.into_iter().map(|(module, source)| (module.to_owned(), source.to_owned())))
}

#[test]
fn an_import_against_the_order_is_noticed() {
    assert_eq!(example().imports_against(&["low", "high"]), ["low::a imports high".to_owned()].into());
}

#[test]
fn a_circle_is_noticed() {
    assert_eq!(example().modules_in_a_circle(), ["high", "low::a"]);
}
