//! How flags become the libraries' options, and how the libraries' settings are shown as flags.

mod shared;

use clap::Command;
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
pub use shared::{BudgetFlags, ConsolidateFlags, CrawlFlags, FileFlags, FilterFlags, ModelFlags};
use strum::{EnumMessage, VariantArray};

/// Declares a group of flags, one for each field of a library's options. The fields that have no flag are listed after
/// `without`, so that one which is forgotten does not compile.
macro_rules! flags {
    (
        $(#[$command:meta])*
        $name:ident => $options:ident { $($(#[$flag:meta])* $field:ident: $type:ty,)* }
        $(without $($unset:ident),+)?
    ) => {
        #[derive(Clone, clap::Args)]
        $(#[$command])*
        pub struct $name {
            $($(#[$flag])* pub $field: $type,)*
        }

        impl From<$name> for $options {
            fn from(flags: $name) -> Self {
                Self { $($field: flags.$field.into(),)* $($($unset: None,)+)? }
            }
        }

        impl $name {
            #[allow(dead_code, reason = "a group that is only nested in others is converted with them")]
            pub fn options(&self) -> $options {
                self.clone().into()
            }
        }
    };
}
pub(super) use flags;

/// Parses a variant of a library's enum. A variant's doc comment is its line of help.
pub fn choice<T>() -> impl TypedValueParser<Value = T>
where
    T: VariantArray + EnumMessage + Into<&'static str> + Copy + Send + Sync + 'static,
{
    let name = |variant: &T| -> &'static str { (*variant).into() };
    let values = T::VARIANTS.iter().map(|variant| {
        // Every second piece is a setting's key.
        let pieces = variant.get_documentation().unwrap_or_default().split('`').enumerate();
        let help = String::from_iter(pieces.map(|(at, piece)| if at % 2 == 0 { piece.into() } else { flag(piece) }));
        let value = PossibleValue::new(name(variant));
        if help.is_empty() { value } else { value.help(help) }
    });
    PossibleValuesParser::new(values).map(move |given| {
        *T::VARIANTS
            .iter()
            .find(|variant| name(variant).eq_ignore_ascii_case(&given))
            .expect("clap has checked the name")
    })
}

/// A setting as the command's messages show it: its flag, or its key if only the settings file has it.
pub fn setting_name(key: &str) -> String {
    fn has_flag(command: &Command, long: &str) -> bool {
        command.get_arguments().any(|argument| argument.get_long() == Some(long))
            || command.get_subcommands().any(|inner| has_flag(inner, long))
    }
    if has_flag(&super::command_line(), &key.replace('_', "-")) { flag(key) } else { key.into() }
}

fn flag(key: &str) -> String {
    format!("--{}", key.replace('_', "-"))
}
