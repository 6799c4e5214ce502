//! Turns the S-expression of a rule into a [`Rule`].

mod numbers;

use std::sync::LazyLock;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use spirula_core::{Dialect, Error, Flags, FloatKind, OpInfo, OpKind, Result, Traits, limits};
use spirula_spv as spv;

use self::numbers::literal;
use super::condition::{Expression, Sort};
use super::reader::{Sexp, Source};
use super::typing::{Element, Inference};
use super::{LEFT_NODES, Pattern, Rule};

/// The most nodes in a rule.
const NODES: usize = 1024;

/// The variable that names the left side's root.
const RESULT: &str = "?result";

/// The pure operation of SPIR-V that is printed as `name`.
pub(crate) fn pure_op(name: &str) -> Option<(OpKind, &'static OpInfo)> {
    static OPS: LazyLock<FxHashMap<&str, (OpKind, &OpInfo)>> = LazyLock::new(|| {
        let ops = spv::DIALECTS.iter().flat_map(|dialect| dialect.ops());
        ops.filter(|(_, info)| info.traits().contains(Traits::PURE)).map(|op| (op.1.name(), op)).collect()
    });
    OPS.get(name).copied()
}

/// Reads `form`, whose operations are SPIR-V's or those of `dialects`, and gives its name too.
pub(crate) fn parse_rule<'a>(
    source: Source<'a>,
    form: &Sexp<'a>,
    dialects: &[&'static Dialect],
) -> Result<(&'a str, Rule)> {
    const USAGE: &str = "write `(rule NAME LEFT RIGHT)`, with any `:when CONDITION` before the last `)`";
    let (name, left, right, options) = match form.call() {
        Some(("rule", [name, left, right, options @ ..])) if !right.is_keyword() => (name, left, Some(right), options),
        Some(("forbid", [name, left, options @ ..])) => (name, left, None, options),
        Some(("rule", _)) => {
            return Err(source.error(form.offset, "a rule needs a name and two sides").with_help(USAGE));
        }
        Some(("forbid", _)) => {
            let error = source.error(form.offset, "`forbid` needs a name and an operation");
            return Err(error.with_help("write `(forbid NAME (OP ?x …) :when CONDITION)`"));
        }
        _ => return Err(source.error(form.offset, "expected `(rule …)` or `(forbid …)`").with_help(USAGE)),
    };
    if name.atom.is_empty() || name.is_variable() || name.is_keyword() || name.atom.contains(char::is_control) {
        return Err(source.error(name.offset, "expected the rule's name").with_help(USAGE));
    }
    let inference = Inference::new(source);
    let (nodes, variables, numbers) = Default::default();
    let mut parser = Parser { source, dialects, nodes, variables, numbers, left: None, inference };
    let left = parser.left_side(left)?;
    let (mut conditions, mut examples) = (Vec::new(), Vec::new());
    let mut options = options;
    while let Some(option) = options.first() {
        options = match (option.atom, &options[1..]) {
            (":when", [condition, rest @ ..]) => {
                conditions.push(parser.expression(condition, Sort::Truth)?);
                rest
            }
            (":with", [variable, term, rest @ ..]) if right.is_some() => {
                let node = parser.term(term)?;
                parser.define(variable, node)?;
                rest
            }
            (":let", [variable, number, rest @ ..]) => {
                parser.name_number(variable, number)?;
                rest
            }
            (":example", [list, rest @ ..]) => {
                examples.push(parser.example(list)?);
                rest
            }
            _ => {
                let expected = "expected `:when CONDITION`, `:with ?name TERM`, `:let ?name NUMBER` or `:example (…)`";
                let error = source.error(option.offset, expected);
                return Err(error.with_help("join conditions with `(and …)`, or give each its own `:when`"));
            }
        };
    }
    let right = right.map(|side| parser.right_side(side, left)).transpose()?;
    let types = parser.inference.solve(left)?;
    Ok((name.atom, Rule { nodes: parser.nodes, left, right, conditions, types, examples }))
}

struct Parser<'a, 'd> {
    source: Source<'a>,
    dialects: &'d [&'static Dialect],
    nodes: Vec<Pattern>,
    variables: Vec<(&'a str, usize)>,
    /// Those that `:let` has named.
    numbers: Vec<(&'a str, Expression)>,
    /// The left side's root, once that side is read.
    left: Option<usize>,
    inference: Inference<'a>,
}

impl<'a> Parser<'a, '_> {
    fn error(&self, at: &Sexp<'_>, message: impl Into<String>) -> Error {
        self.source.error(at.offset, message)
    }

    fn left_side(&mut self, side: &Sexp<'a>) -> Result<usize> {
        let root = self.term(side)?;
        if !matches!(self.nodes[root], Pattern::Op { .. }) {
            return Err(self
                .error(side, "the left side must be an operation")
                .with_help("write `(spv.IAdd ?x 0)`, say"));
        }
        self.left = Some(root);
        Ok(root)
    }

    fn right_side(&mut self, side: &Sexp<'a>, left: usize) -> Result<usize> {
        let root = self.term(side)?;
        self.inference.unify_sides(&self.nodes, left, root, side.offset)?;
        Ok(root)
    }

    fn push(&mut self, pattern: Pattern, at: &Sexp<'_>, op: Option<(&OpInfo, &[usize])>) -> Result<usize> {
        let limit = if self.left.is_some() { NODES } else { LEFT_NODES };
        if self.nodes.len() == limit {
            let error = Error::limit(format!("this side of the rule has more than {limit} terms"));
            return Err(error.at(self.source.place(at.offset)).with_help("split it into several rules"));
        }
        self.nodes.push(pattern);
        self.inference.add(&self.nodes, at.offset, op)?;
        Ok(self.nodes.len() - 1)
    }

    fn find(&self, name: &str) -> Option<usize> {
        self.variables.iter().find(|variable| variable.0 == name).map(|variable| variable.1)
    }

    fn check_new(&self, variable: &Sexp<'a>) -> Result<()> {
        let is_taken = self.find(variable.atom).is_some() || self.named_number(variable.atom).is_some();
        if !variable.is_variable() || variable.atom == RESULT || is_taken {
            let error = self.error(variable, format!("expected a new variable, not `{variable}`"));
            return Err(error.with_help(format!("a variable starts with `?`, and `{RESULT}` names the left side")));
        }
        if self.variables.len() + self.numbers.len() == NODES {
            return Err(Error::limit(format!("more than {NODES} variables")).at(self.source.place(variable.offset)));
        }
        Ok(())
    }

    fn define(&mut self, variable: &Sexp<'a>, node: usize) -> Result<usize> {
        self.check_new(variable)?;
        self.variables.push((variable.atom, node));
        Ok(node)
    }

    fn unbound(&self, variable: &Sexp<'_>) -> Error {
        let names: Vec<&str> = self.variables.iter().map(|variable| variable.0).collect();
        let help = match names[..] {
            [] => "the left side has no variables".to_owned(),
            _ => format!("the variables are {}", names.join(", ")),
        };
        let error = self.error(variable, format!("`{variable}` is not bound by the left side"));
        error.with_suggestion(variable.atom, names).with_help(help)
    }

    /// The node of the left side that `variable` names.
    fn bound(&self, variable: &Sexp<'_>) -> Result<usize> {
        let node = if variable.atom == RESULT { self.left } else { self.find(variable.atom) };
        node.filter(|&node| self.left.is_none_or(|left| node <= left)).ok_or_else(|| self.unbound(variable))
    }

    fn term(&mut self, term: &Sexp<'a>) -> Result<usize> {
        if let Some(number) = self.named_number(term.atom) {
            return self.push(Pattern::Computed(number.clone()), term, None);
        }
        if term.is_variable() {
            return match self.find(term.atom) {
                Some(node) => Ok(node),
                None if self.left.is_some() => Err(self.unbound(term)),
                None => {
                    let node = self.push(Pattern::Variable(term.atom.to_owned()), term, None)?;
                    self.define(term, node)
                }
            };
        }
        match (term.call(), self.left) {
            (Some(("as", [ty, inner])), _) => {
                let node = self.term(inner)?;
                self.inference.annotate(node, self.element(ty)?, inner.offset)?;
                Ok(node)
            }
            (Some(("bind", [variable, inner])), None) => {
                let node = self.term(inner)?;
                self.define(variable, node)
            }
            (Some(("const", [number])), Some(_)) => {
                self.push(Pattern::Computed(self.expression(number, Sort::Number)?), term, None)
            }
            (Some(("slice", [inner, offset, width])), Some(_)) => {
                let value = self.term(inner)?;
                let start = self.push(Pattern::Computed(self.expression(offset, Sort::Number)?), offset, None)?;
                let operands = [(value, inner.offset), (start, offset.offset)];
                self.of_width(term, "pseudo.ExtractBits", &operands, width)
            }
            (Some(("resize", [inner, width])), Some(_)) => {
                let value = self.term(inner)?;
                self.of_width(term, "spv.UConvert", &[(value, inner.offset)], width)
            }
            (Some((word @ ("slice" | "resize"), _)), _) => {
                let help = "write `(slice TERM OFFSET WIDTH)` or `(resize TERM WIDTH)`, on the right";
                Err(self.error(term, format!("`{word}` cannot be used like this")).with_help(help))
            }
            (Some((word @ ("as" | "bind" | "const"), _)), _) => {
                let help = "write `(as TYPE TERM)`, `(bind ?name TERM)` on the left, or `(const NUMBER)` on the right";
                Err(self.error(term, format!("`{word}` cannot be used like this")).with_help(help))
            }
            (Some((_, arguments)), _) => self.operation(term, arguments),
            (None, _) => {
                let literal = literal(term.atom).ok_or_else(|| {
                    let error =
                        self.error(term, format!("expected a variable, a literal or an operation, not `{term}`"));
                    error.with_help("a variable starts with `?`, and an operation stands first in parentheses")
                })?;
                self.push(Pattern::Literal(literal), term, None)
            }
        }
    }

    /// The operation `name`, which `term` abbreviates, with a result of `width` bits. Each operand has its offset.
    fn of_width(
        &mut self,
        term: &Sexp<'a>,
        name: &str,
        operands: &[(usize, usize)],
        width: &Sexp<'a>,
    ) -> Result<usize> {
        let (kind, info) = pure_op(name).ok_or_else(|| Error::internal("an abbreviation names no operation"))?;
        let (operands, offsets): (SmallVec<_>, Vec<usize>) = operands.iter().copied().unzip();
        let pattern = Pattern::Op { kind, flags: Flags::empty(), inherits: false, commutes: false, operands };
        let node = self.push(pattern, term, Some((info, &offsets)))?;
        self.inference.annotate(node, Element::Int(self.expression(width, Sort::Number)?), term.offset)?;
        Ok(node)
    }

    fn op(&self, name: &Sexp<'_>) -> Result<(OpKind, &'static OpInfo)> {
        let all = || self.dialects.iter().chain(&spv::DIALECTS).flat_map(|dialect| dialect.ops());
        pure_op(name.atom).or_else(|| all().find(|(_, info)| info.name() == name.atom)).ok_or_else(|| {
            let error = self.error(name, format!("there is no operation `{name}`"));
            let mnemonic = name.atom.rsplit('.').next().unwrap_or_default();
            let mnemonic = mnemonic.strip_prefix("Op").unwrap_or(mnemonic);
            let names = || all().map(|(_, info)| info.name());
            match names().find(|name| name.rsplit('.').next() == Some(mnemonic)) {
                Some(full) => error.with_help(format!("did you mean `{full}`?")),
                None => error
                    .with_suggestion(name.atom, names())
                    .with_help("operations have their printed names: `spv.IAdd`"),
            }
        })
    }

    fn operation(&mut self, term: &Sexp<'a>, arguments: &[Sexp<'a>]) -> Result<usize> {
        let (kind, info) = self.op(&term.items[0])?;
        let name = info.name();
        if !info.traits().contains(Traits::PURE) {
            let error = self.error(&term.items[0], format!("`{name}` is not a pure operation"));
            return Err(error.with_help("rules rewrite operations whose result depends on their operands alone"));
        }
        let (mut flags, mut inherits) = (Flags::empty(), false);
        let (mut operands, mut offsets) = (SmallVec::new(), SmallVec::<[usize; 3]>::new());
        for argument in arguments {
            match argument.atom.strip_prefix(':') {
                Some("inherit") if self.left.is_some() => inherits = true,
                Some(keyword) => flags |= Flags::from_keyword(keyword).ok_or_else(|| self.unknown_flag(argument))?,
                None => {
                    operands.push(self.term(argument)?);
                    offsets.push(argument.offset);
                }
            }
        }
        let arity = if kind == spv::CompositeExtract { Some(2) } else { info.arity() };
        if let Some(arity) = arity.filter(|&arity| arity != operands.len()) {
            let plural = if arity == 1 { "" } else { "s" };
            let usage: String = ('a'..='z').take(arity).map(|letter| format!(" ?{letter}")).collect();
            let error = self.error(term, format!("`{name}` takes {arity} operand{plural}, not {}", operands.len()));
            return Err(error.with_help(format!("write `({name}{usage})`")));
        }
        let commutes = info.traits().contains(Traits::COMMUTATIVE) && operands.len() >= 2;
        self.push(Pattern::Op { kind, flags, inherits, commutes, operands }, term, Some((info, &offsets)))
    }

    fn unknown_flag(&self, flag: &Sexp<'_>) -> Error {
        let keywords: Vec<String> = Flags::all().keywords().map(|keyword| format!(":{keyword}")).collect();
        self.error(flag, format!("there is no flag `{flag}`"))
            .with_suggestion(flag.atom, keywords.iter().map(String::as_str))
            .with_help(format!("the flags are {}, and :inherit on the right", keywords.join(" ")))
    }

    fn element(&self, ty: &Sexp<'a>) -> Result<Element> {
        let width = ty.atom.strip_prefix('i').and_then(|digits| digits.parse::<u32>().ok());
        let format = FloatKind::ALL.iter().find(|format| format.keyword() == ty.atom);
        match (ty.call(), width, format) {
            (Some(("type", [variable])), ..) => Ok(Element::Of(self.bound(variable)?)),
            (Some(("int", [width])), ..) => Ok(Element::Int(self.expression(width, Sort::Number)?)),
            (_, Some(width @ 2..=limits::INTEGER_WIDTH), _) => Ok(Element::Int(Expression::Number(width.into()))),
            (.., Some(&format)) => Ok(Element::Float(format)),
            _ if matches!(ty.atom, "bool" | "i1") => Ok(Element::Boolean),
            _ => Err(self
                .error(ty, format!("expected a type, not `{ty}`"))
                .with_help("write `bool`, `i32`, `f32` or the like, `(type ?x)` or `(int WIDTH)`")),
        }
    }
}
