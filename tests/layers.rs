//! Holds the source's imports to the table in `docs/architecture.md`, and free of cycles. Holds
//! each type to a name of its own.
//!
//! Tests may import anything. A name that a module only passes on counts as its definer's.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use syn::visit::{self, Visit};
use syn::{Item, UseTree, Visibility};

/// A path from the crate's root, such as `["methods", "core"]`.
type Names = Vec<String>;

#[derive(Default)]
struct Module {
    /// Every path that its code names, as written.
    used: Vec<Names>,
    passed_on: Vec<Names>,
    types: Vec<String>,
}

fn read(path: impl AsRef<Path>) -> String {
    std::fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join(path)).unwrap()
}

/// Each path in a tree such as `a::{b, c::{self, d}}`.
fn expand(tree: &UseTree) -> Vec<Names> {
    match tree {
        UseTree::Path(path) => {
            let prefixed = |rest| [vec![path.ident.to_string()], rest].concat();
            expand(&path.tree).into_iter().map(prefixed).collect()
        }
        UseTree::Group(group) => group.items.iter().flat_map(expand).collect(),
        UseTree::Name(name) if name.ident != "self" => vec![vec![name.ident.to_string()]],
        UseTree::Rename(rename) => vec![vec![rename.ident.to_string()]],
        _ => vec![Vec::new()],
    }
}

impl Visit<'_> for Module {
    fn visit_item(&mut self, item: &Item) {
        match item {
            Item::Mod(module) if module.ident == "tests" => return,
            Item::Use(it) if matches!(it.vis, Visibility::Inherited) => {
                self.used.extend(expand(&it.tree))
            }
            Item::Use(it) => self.passed_on.extend(expand(&it.tree)),
            Item::Struct(it) => self.types.push(it.ident.to_string()),
            Item::Enum(it) => self.types.push(it.ident.to_string()),
            Item::Trait(it) => self.types.push(it.ident.to_string()),
            Item::Type(it) => self.types.push(it.ident.to_string()),
            _ => {}
        }
        visit::visit_item(self, item);
    }

    fn visit_path(&mut self, path: &syn::Path) {
        if path.segments.len() > 1 {
            self.used.push(path.segments.iter().map(|it| it.ident.to_string()).collect());
        }
        visit::visit_path(self, path);
    }
}

fn parse(source: &str) -> Module {
    let mut module = Module::default();
    module.visit_file(&syn::parse_file(source).unwrap());
    module
}

fn load(folder: &Path, at: &[String], modules: &mut BTreeMap<Names, Module>) {
    for entry in std::fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        let name = path.file_stem().unwrap().to_str().unwrap();
        let inner = [at, &[name.to_owned()]].concat();
        match name {
            "tests" | "testing" | "bin" => {}
            _ if path.is_dir() => load(&path, &inner, modules),
            "mod" | "lib" => drop(modules.insert(at.to_vec(), parse(&read(path)))),
            _ => drop(modules.insert(inner, parse(&read(path)))),
        }
    }
}

/// The module that defines what `path` names in `from`. For another crate's, `from` itself.
fn definer(modules: &BTreeMap<Names, Module>, from: &[String], path: &[String]) -> Names {
    let Some((first, rest)) = path.split_first() else { return from.to_vec() };
    let child = [from, std::slice::from_ref(first)].concat();
    let passed_on = modules[from].passed_on.iter().find(|path| path[1..].last() == Some(first));
    match first.as_str() {
        "crate" => definer(modules, &[], rest),
        "super" => definer(modules, &from[..from.len() - 1], rest),
        _ if modules.contains_key(&child) => definer(modules, &child, rest),
        _ => passed_on.map_or(from.to_vec(), |path| definer(modules, from, path)),
    }
}

fn modules() -> BTreeMap<Names, Module> {
    let mut modules = BTreeMap::new();
    load(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src"), &[], &mut modules);
    modules
}

fn imports() -> BTreeMap<Names, BTreeSet<Names>> {
    let modules = modules();
    let imports_of = |(name, module): (&Names, &Module)| {
        let definers = module.used.iter().map(|path| definer(&modules, name, path));
        (name.clone(), definers.filter(|definer| definer != name).collect())
    };
    modules.iter().map(imports_of).collect()
}

#[test]
fn each_part_imports_only_those_below_it() {
    let page = read("docs/architecture.md");
    let rows = page.lines().skip_while(|line| !line.starts_with("| part |")).skip(2);
    let parts: Vec<(usize, Names)> = (0..)
        .zip(rows.take_while(|line| line.starts_with('|')))
        .flat_map(|(row, line)| {
            let names = line.split('|').nth(1).unwrap().split('`').skip(1).step_by(2);
            names.map(move |name| (row, name.split('/').map(str::to_owned).collect()))
        })
        .collect();
    let part_of = |module: &Names| {
        let found = parts.iter().filter(|(_, part)| module.starts_with(part));
        found.max_by_key(|(_, part)| part.len()).unwrap_or_else(|| panic!("{module:?} has no row"))
    };
    let mut crossings = 0;
    for (module, imported) in imports() {
        for other in imported {
            let (ours, theirs) = (part_of(&module), part_of(&other));
            assert!(ours == theirs || ours.0 < theirs.0, "{module:?} imports {other:?}");
            crossings += usize::from(ours != theirs);
        }
    }
    assert!(crossings > 300, "only {crossings} imports were seen");
}

#[test]
fn no_files_import_each_other() {
    let mut left = imports();
    // A file that imports none of those that are left lies on no cycle.
    while let Some(leaf) = left.keys().find(|&module| left[module].is_empty()).cloned() {
        left.remove(&leaf);
        left.values_mut().for_each(|imported| imported.retain(|other| *other != leaf));
    }
    let walk = std::iter::successors(left.keys().next(), |&module| left[module].first());
    let mut seen = BTreeSet::new();
    let walk = walk.take_while(|&module| seen.insert(module)).map(|module| module.join("/"));
    assert!(left.is_empty(), "these imports go round: {}", Vec::from_iter(walk).join(" -> "));
}

#[test]
fn no_two_types_share_a_name() {
    let (modules, mut homes) = (modules(), BTreeMap::<_, Vec<_>>::new());
    // The stand-in for a build with no GPU has the real module's names.
    for (path, module) in modules.iter().filter(|it| !it.0.contains(&"no_placement".into())) {
        module.types.iter().for_each(|name| homes.entry(name).or_default().push(path.join("/")));
    }
    assert!(homes.len() > 300, "only {} types were seen", homes.len());
    homes.retain(|_, homes| homes.len() > 1);
    assert!(homes.is_empty(), "{homes:?}");
}
