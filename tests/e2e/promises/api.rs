//! The library's public items, read from the source: what `lib.rs` exports, with its fields, methods and traits.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use quote::ToTokens;
use syn::{Attribute, Fields, FnArg, ImplItem, Item, ItemImpl, Signature, Type, UseTree, Visibility};

/// The names from the crate's root down to a module or an item.
type Names = Vec<String>;

struct Source(BTreeMap<Names, Vec<Item>>);

impl Source {
    fn read(&mut self, module: Names, file: &Path, folder: &Path) {
        let items = syn::parse_file(&fs::read_to_string(file).unwrap()).unwrap().items;
        for item in &items {
            if let Item::Mod(inner) = item
                && inner.content.is_none()
            {
                let folder = folder.join(inner.ident.to_string());
                let file = [folder.with_extension("rs"), folder.join("mod.rs")].into_iter().find(|file| file.exists());
                self.read(joined(&module, &inner.ident), &file.unwrap(), &folder);
            }
        }
        self.0.insert(module, items);
    }

    /// Where the item that `module` calls `name` is defined.
    fn resolve(&self, module: &[String], name: &str) -> Option<(Names, &Item)> {
        let items = self.0.get(module)?;
        if let Some(item) = items.iter().find(|item| name_of(item).as_deref() == Some(name)) {
            return Some((joined(module, name), item));
        }
        let path = imports(items, |_| true).remove(name)?;
        let (name, steps) = path.split_last()?;
        let mut home = module.to_vec();
        for step in steps {
            match step.as_str() {
                "crate" => home.clear(),
                "super" => _ = home.pop(),
                "self" => {}
                _ => home.push(step.clone()),
            }
        }
        self.resolve(&home, name)
    }

    fn implementations<'a>(&'a self, of: &'a Names) -> impl Iterator<Item = &'a ItemImpl> {
        self.0.iter().flat_map(move |(module, items)| {
            items.iter().filter_map(move |item| {
                let Item::Impl(block) = item else { return None };
                let Type::Path(target) = &*block.self_ty else { return None };
                (self.resolve(module, &target.path.segments.last()?.ident.to_string())?.0 == *of).then_some(block)
            })
        })
    }
}

fn joined(module: &[String], name: impl ToString) -> Names {
    module.iter().cloned().chain([name.to_string()]).collect()
}

fn name_of(item: &Item) -> Option<String> {
    match item {
        Item::Struct(item) => Some(item.ident.to_string()),
        Item::Enum(item) => Some(item.ident.to_string()),
        Item::Fn(item) => Some(item.sig.ident.to_string()),
        _ => None,
    }
}

fn imports(items: &[Item], wanted: fn(&Visibility) -> bool) -> BTreeMap<String, Names> {
    fn walk(tree: &UseTree, path: &[String], found: &mut BTreeMap<String, Names>) {
        match tree {
            UseTree::Path(step) => walk(&step.tree, &joined(path, &step.ident), found),
            UseTree::Group(group) => group.items.iter().for_each(|tree| walk(tree, path, found)),
            UseTree::Name(end) => _ = found.insert(end.ident.to_string(), joined(path, &end.ident)),
            UseTree::Rename(end) => _ = found.insert(end.rename.to_string(), joined(path, &end.ident)),
            UseTree::Glob(_) => {}
        }
    }
    let mut found = BTreeMap::new();
    for item in items {
        if let Item::Use(import) = item
            && wanted(&import.vis)
        {
            walk(&import.tree, &[], &mut found);
        }
    }
    found
}

fn is_public(visibility: &Visibility) -> bool {
    matches!(visibility, Visibility::Public(_))
}

fn text(code: &impl ToTokens) -> String {
    let spaced = code.to_token_stream().to_string();
    let tight = [" <", "< ", " >", " ,", " ::", ":: ", "& ", " ("];
    tight.iter().fold(spaced, |text, sign| text.replace(sign, sign.trim()))
}

/// Without its parameters' names, which callers do not see.
fn signature(function: &Signature) -> String {
    let inputs = function.inputs.iter().map(|input| match input {
        FnArg::Receiver(receiver) => text(receiver),
        FnArg::Typed(parameter) => text(&parameter.ty),
    });
    let (generics, inputs) = (text(&function.generics), Vec::from_iter(inputs).join(", "));
    format!("{}{generics}({inputs}) {}", function.ident, text(&function.output)).trim_end().to_owned()
}

fn derived(attributes: &[Attribute]) -> Vec<String> {
    let mut traits = Vec::new();
    for attribute in attributes.iter().filter(|attribute| attribute.path().is_ident("derive")) {
        let note = |meta: syn::meta::ParseNestedMeta<'_>| {
            traits.push(meta.path.segments.last().unwrap().ident.to_string());
            Ok(())
        };
        attribute.parse_nested_meta(note).unwrap();
    }
    traits
}

/// What users can build or match whole can never grow, so its size is a promise too.
fn closed(name: &str, attributes: &[Attribute], size: usize) -> Option<String> {
    let may_grow = size == 0 || attributes.iter().any(|attribute| attribute.path().is_ident("non_exhaustive"));
    (!may_grow).then(|| format!("{name} has exactly {size} parts"))
}

fn parts(name: &str, attributes: &[Attribute], fields: &Fields, all_public: bool) -> Vec<String> {
    let public = fields.iter().enumerate().filter(|(_, field)| all_public || is_public(&field.vis));
    let mut lines = Vec::from_iter(public.map(|(at, field)| {
        format!("{name}.{}: {}", field.ident.as_ref().map_or(at.to_string(), ToString::to_string), text(&field.ty))
    }));
    lines.extend(closed(name, attributes, fields.len()).filter(|_| lines.len() == fields.len()));
    lines
}

#[test]
fn every_public_item_is_kept() {
    let (mut source, folder) = (Source(BTreeMap::new()), PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("src"));
    source.read(Names::new(), &folder.join("lib.rs"), &folder);
    let mut lines = BTreeSet::new();
    for name in imports(&source.0[&Names::new()], is_public).into_keys() {
        let (home, item) = source.resolve(&[], &name).unwrap_or_else(|| panic!("cannot find {name}"));
        let mut traits = Vec::new();
        match item {
            Item::Struct(item) => {
                traits = derived(&item.attrs);
                lines.extend(parts(&name, &item.attrs, &item.fields, false));
            }
            Item::Enum(item) => {
                traits = derived(&item.attrs);
                lines.extend(closed(&name, &item.attrs, item.variants.len()));
                for variant in &item.variants {
                    let name = format!("{name}::{}", variant.ident);
                    lines.extend(parts(&name, &variant.attrs, &variant.fields, true).into_iter().chain([name]));
                }
            }
            Item::Fn(item) => _ = lines.insert(signature(&item.sig)),
            _ => unreachable!(),
        }
        for block in source.implementations(&home) {
            traits.extend(block.trait_.iter().map(|(_, path, _)| text(path.segments.last().unwrap())));
            lines.extend(block.items.iter().filter_map(|item| match item {
                ImplItem::Fn(method) if is_public(&method.vis) => Some(format!("{name}::{}", signature(&method.sig))),
                ImplItem::Const(constant) if is_public(&constant.vis) => Some(format!("{name}::{}", constant.ident)),
                _ => None,
            }));
        }
        // These belong to crates whose next major version we may take, so the docs do not promise them.
        traits.retain(|name| {
            !matches!(name.as_str(), "Args" | "ValueEnum" | "JsonSchema" | "ToSql" | "FromSql" | "Render")
        });
        lines.extend(traits.iter().map(|implemented| format!("{name} is {implemented}")).chain([name.clone()]));
    }
    super::hold("api.txt", lines);
}

#[test]
fn options_are_layered_and_handles_cross_threads() {
    fn shared<T: Send + Sync + 'static>() {}
    shared::<(folkways::Dataset, folkways::Searcher, folkways::Control, folkways::Settings, folkways::Error)>();

    // A macro writes `or`, so the list does not see it.
    let (base, mut ours) = (folkways::Settings::default(), folkways::Settings::default());
    ours.budget.max_cost = Some(2.0);
    assert_eq!(base.budget.or(ours.budget).max_cost, Some(2.0));
    let _ = (base.model.or(ours.model), base.crawl.or(ours.crawl), base.files.or(ours.files));
    let _ = base.consolidate.or(ours.consolidate);
}
