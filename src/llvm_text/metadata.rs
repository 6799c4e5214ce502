//! Metadata, from the attributes that stand for it.

use spirula_core::{Attribute, AttributeKind, Result};

use super::values::quoted;
use super::{Writer, list};

impl Writer<'_> {
    /// The attachments among `attributes`, each after `separator`.
    pub(super) fn attachments(&mut self, attributes: Attribute, separator: &str) -> Result<String> {
        let cx = self.cx;
        let attached = cx.get(attributes, "llvm.metadata").map_or(&[][..], |all| cx.entries(all));
        let attachment = |&(kind, node): &(&str, Attribute)| {
            let node = if kind == "llvm.loop" { self.loop_node(node) } else { self.metadata(node) };
            Ok(format!("{separator}!{kind} {}", node?))
        };
        attached.iter().map(attachment).collect()
    }

    pub(super) fn named_metadata(&mut self) -> Result<String> {
        let cx = self.cx;
        let named = cx.get(self.module.attributes, "llvm.metadata").map_or(&[][..], |all| cx.entries(all));
        let line = |&(name, nodes): &(&str, Attribute)| {
            Ok(format!("!{name} = !{{{}}}\n", list(cx.items(nodes), |&node| self.metadata(node))?))
        };
        named.iter().map(line).collect()
    }

    fn metadata(&mut self, attribute: Attribute) -> Result<String> {
        Ok(match self.cx.attribute_kind(attribute) {
            AttributeKind::Int(number) => format!("i32 {}", number as i32),
            AttributeKind::Str(text) => format!("!{}", quoted(text.as_bytes())),
            AttributeKind::Constant(value) => self.typed_constant(value)?,
            AttributeKind::Array(items) => {
                if !self.node_numbers.contains_key(&attribute) {
                    let operands = list(items, |&item| self.metadata(item))?;
                    let number = self.define_node(|_| format!("!{{{operands}}}"));
                    self.node_numbers.insert(attribute, number);
                }
                format!("!{}", self.node_numbers[&attribute])
            }
            _ => "null".into(),
        })
    }

    /// A loop's node starts with itself, so that no two loops share one.
    fn loop_node(&mut self, node: Attribute) -> Result<String> {
        let properties = list(self.cx.items(node).iter().skip(1), |&item| self.metadata(item))?;
        Ok(format!("!{}", self.define_node(|own| format!("distinct !{{!{own}, {properties}}}"))))
    }

    fn define_node(&mut self, text: impl FnOnce(usize) -> String) -> usize {
        let number = self.node_count;
        self.node_count += 1;
        self.nodes += &format!("!{number} = {}\n", text(number));
        number
    }
}
