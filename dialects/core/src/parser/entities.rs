//! Types, attributes and constants.

use num_bigint::{BigInt, BigUint, Sign};
use num_traits::Num;

use super::Parser;
use crate::printer::Entity;
use crate::{
    Attribute, AttributeKind, ConstantKind, Context, Error, Flags, FloatKind, Name, OpKind, Result, Type, TypeKind,
    Value, limits,
};

/// An attribute may hold a constant that holds a type, each nested to the limit, and lowering adds pointers.
const TOTAL_NESTING: usize = 4 * limits::NESTING;

const TYPE_KEYWORDS: [&str; 7] = ["void", "vector", "array", "ptr", "struct", "packed", "fn"];

/// A constant whose type, which follows it, has not been read yet.
enum Untyped<'a> {
    Number(&'a str),
    Null,
    Undef,
    Poison,
    Composite(Vec<Value>),
    Address(Name),
    Expression(OpKind, Flags, Vec<Value>, Attribute),
}

impl<'a> Parser<'a> {
    fn reach(&mut self, depth: usize, offset: usize) -> Result<()> {
        self.deepest = self.deepest.max(depth);
        if depth <= TOTAL_NESTING {
            return Ok(());
        }
        let message = format!("types, attributes and constants are nested more than {TOTAL_NESTING} deep");
        Err(Error::limit(message).at(self.cursor.place(offset)))
    }

    /// Reads one level of nesting: an alias, which `from_alias` accepts if it is `what`, or else what `parse` reads.
    fn entity<T>(
        &mut self,
        what: &str,
        from_alias: fn(&Context, Entity) -> Option<T>,
        parse: fn(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let start = self.cursor.offset();
        if self.cursor.peek() == Some('$') {
            let name = self.cursor.label("$")?;
            let Some(&(entity, depth)) = self.aliases.get(name) else {
                return Err(self.cursor.error_at(start, format!("`${name}` is not defined above")));
            };
            self.reach(self.depth + depth, start)?;
            return from_alias(self.cx, entity).ok_or_else(|| self.cursor.expected_at(start, what));
        }
        self.depth += 1;
        self.reach(self.depth, start)?;
        let parsed = parse(self);
        self.depth -= 1;
        parsed
    }

    pub(super) fn ty(&mut self) -> Result<Type> {
        self.entity("a type", |_, entity| if let Entity::Type(ty) = entity { Some(ty) } else { None }, Self::plain_type)
    }

    fn plain_type(&mut self) -> Result<Type> {
        let start = self.cursor.offset();
        if self.cursor.eat("!") {
            let (name, parameters) = (self.cursor.word("a type's name")?, self.parameters()?);
            return Ok(self.cx.intern_type(TypeKind::Dialect(&name, &parameters)));
        }
        let members;
        let kind = match self.cursor.identifier() {
            "void" => TypeKind::Void,
            "vector" => self.counted_type("a number of lanes").map(|(lanes, ty)| TypeKind::Vector(ty, lanes))?,
            "array" => self.counted_type("a length").map(|(length, ty)| TypeKind::Array(ty, length))?,
            "ptr" => {
                self.cursor.expect("<")?;
                let space = self.cursor.integer("an address space or storage class")?;
                let pointee = self.cursor.eat(",").then(|| self.ty()).transpose()?;
                self.cursor.expect(">")?;
                pointee.map_or(TypeKind::Pointer(space), |pointee| TypeKind::TypedPointer(space, pointee))
            }
            keyword @ ("struct" | "packed") => {
                let attributes = self.attributes()?;
                self.cursor.expect("<")?;
                members = self.list(">", Self::ty)?;
                TypeKind::Struct { fields: &members, packed: keyword == "packed", attributes }
            }
            "fn" => {
                let variadic;
                (members, variadic) = self.function_parameters()?;
                self.cursor.expect("->")?;
                TypeKind::Function { result: self.ty()?, parameters: &members, variadic }
            }
            keyword => scalar_type(keyword)
                .ok_or_else(|| self.cursor.expected_at(start, "a type").with_suggestion(keyword, TYPE_KEYWORDS))?,
        };
        limits::check_type(self.cx, kind).map_err(|error| error.at(self.cursor.place(start)))?;
        Ok(self.cx.intern_type(kind))
    }

    fn counted_type<N: std::str::FromStr>(&mut self, what: &str) -> Result<(N, Type)> {
        self.cursor.expect("<")?;
        let count = self.cursor.integer(what)?;
        self.cursor.expect(",")?;
        let element = self.ty()?;
        self.cursor.expect(">")?;
        Ok((count, element))
    }

    fn function_parameters(&mut self) -> Result<(Vec<Type>, bool)> {
        self.cursor.expect("(")?;
        let mut parameters = Vec::new();
        if !matches!(self.cursor.peek(), Some(')' | '.')) {
            parameters = self.types()?;
        }
        let variadic = self.cursor.eat("...");
        self.cursor.expect(")")?;
        Ok((parameters, variadic))
    }

    /// One or more types, separated by commas.
    pub(super) fn types(&mut self) -> Result<Vec<Type>> {
        let mut types = vec![self.ty()?];
        while self.cursor.eat(",") {
            types.push(self.ty()?);
        }
        Ok(types)
    }

    fn parameters(&mut self) -> Result<Vec<Attribute>> {
        if self.cursor.eat("<") { self.list(">", Self::attribute) } else { Ok(Vec::new()) }
    }

    pub(super) fn attribute(&mut self) -> Result<Attribute> {
        let from_alias = |cx: &Context, entity| match entity {
            Entity::Attribute(attribute) => Some(attribute),
            Entity::Type(ty) => Some(cx.type_attribute(ty)),
            Entity::Constant(_) => None,
        };
        self.entity("an attribute", from_alias, Self::plain_attribute)
    }

    fn plain_attribute(&mut self) -> Result<Attribute> {
        let cx = self.cx;
        Ok(match self.cursor.peek() {
            Some('-' | '0'..='9') => cx.int_attribute(self.cursor.integer::<i64>("a signed 64-bit number")?),
            Some('"') => cx.str_attribute(&self.cursor.string()?),
            _ if self.cursor.eat("[") => cx.array_attribute(&self.list("]", Self::attribute)?),
            _ if self.cursor.eat("{") => self.dictionary()?,
            _ if self.cursor.eat("#") => {
                let (name, parameters) = (self.cursor.word("an attribute's name")?, self.parameters()?);
                cx.intern_attribute(AttributeKind::Dialect(&name, &parameters))
            }
            _ if self.cursor.eat_keyword("unit") => Attribute::UNIT,
            _ if self.cursor.eat_keyword("const") => {
                self.cursor.expect("(")?;
                let value = self.constant()?;
                self.cursor.expect(")")?;
                cx.intern_attribute(AttributeKind::Constant(value))
            }
            Some('!' | 'a'..='z') => cx.type_attribute(self.ty()?),
            _ => return Err(self.cursor.expected("an attribute")),
        })
    }

    fn dictionary(&mut self) -> Result<Attribute> {
        let mut entries = self.list("}", |parser| {
            let (start, key) = (parser.cursor.offset(), parser.cursor.word("a key")?);
            parser.cursor.expect("=")?;
            Ok((key, start, parser.attribute()?))
        })?;
        entries.sort_by(|left, right| left.0.cmp(&right.0));
        if let Some([_, (key, start, _)]) = entries.windows(2).find(|pair| pair[0].0 == pair[1].0) {
            return Err(self.cursor.error_at(*start, format!("the key `{key}` is given twice")));
        }
        Ok(self.cx.dictionary(&entries.iter().map(|(key, _, value)| (&**key, *value)).collect::<Vec<_>>()))
    }

    /// An optional dictionary.
    pub(super) fn attributes(&mut self) -> Result<Attribute> {
        if !matches!(self.cursor.peek(), Some('{' | '$')) {
            return Ok(Attribute::EMPTY);
        }
        let (start, attribute) = (self.cursor.offset(), self.attribute()?);
        match self.cx.attribute_kind(attribute) {
            AttributeKind::Dictionary(_) => Ok(attribute),
            _ => Err(self.cursor.expected_at(start, "a dictionary")),
        }
    }

    pub(super) fn symbol(&mut self) -> Result<Name> {
        self.cursor.expect("@")?;
        Ok(self.cx.name(&self.cursor.word("a symbol's name")?))
    }

    /// An operation's name and flags, and the parenthesis that opens its operands.
    pub(super) fn op_name(&mut self, what: &str) -> Result<(OpKind, Flags)> {
        let (start, name) = (self.cursor.offset(), self.cursor.word(what)?);
        let kind = match self.op_kinds.get(&*name) {
            Some(&kind) => kind,
            None if !name.contains('.') => return Err(self.cursor.expected_at(start, what)),
            None => {
                let kind = self.cx.find_op(&name).ok_or_else(|| {
                    let names =
                        self.cx.dialects().iter().flat_map(|dialect| dialect.ops()).map(|(_, info)| info.name());
                    let error = self.cursor.error_at(start, format!("there is no operation `{name}`"));
                    error.with_suggestion(&name, names).with_help("is its dialect registered?")
                })?;
                *self.op_kinds.entry(name.into_owned()).or_insert(kind)
            }
        };
        let mut flags = Flags::empty();
        while !self.cursor.eat("(") {
            let start = self.cursor.offset();
            let flag = Flags::from_keyword(self.cursor.identifier());
            flags |= flag.ok_or_else(|| self.cursor.expected_at(start, "a flag or `(`"))?;
        }
        Ok((kind, flags))
    }

    pub(super) fn constant(&mut self) -> Result<Value> {
        let from_alias = |_: &Context, entity| if let Entity::Constant(value) = entity { Some(value) } else { None };
        self.entity("a constant", from_alias, Self::plain_constant)
    }

    fn plain_constant(&mut self) -> Result<Value> {
        let start = self.cursor.offset();
        let untyped = match self.cursor.peek() {
            Some('-' | '0'..='9') => Untyped::Number(self.cursor.number()),
            Some('@') => Untyped::Address(self.symbol()?),
            _ if self.cursor.eat("[") => Untyped::Composite(self.list("]", Self::constant)?),
            _ if self.cursor.eat_keyword("null") => Untyped::Null,
            _ if self.cursor.eat_keyword("undef") => Untyped::Undef,
            _ if self.cursor.eat_keyword("poison") => Untyped::Poison,
            _ => {
                let (kind, flags) = self.op_name("a constant")?;
                Untyped::Expression(kind, flags, self.list(")", Self::constant)?, self.attributes()?)
            }
        };
        self.cursor.expect(":")?;
        let ty = self.ty()?;
        with_type(self.cx, untyped, ty).ok_or_else(|| {
            self.cursor.error_at(start, format!("the constant does not fit the type `{}`", self.cx.display_type(ty)))
        })
    }
}

fn scalar_type(keyword: &str) -> Option<TypeKind<'static>> {
    match FloatKind::ALL.iter().find(|format| format.keyword() == keyword) {
        Some(&format) => Some(TypeKind::Float(format)),
        None => keyword.strip_prefix('i')?.parse().ok().map(TypeKind::Int),
    }
}

fn with_type(cx: &Context, untyped: Untyped<'_>, ty: Type) -> Option<Value> {
    if !limits::is_data(cx, ty) {
        return None;
    }
    match untyped {
        Untyped::Number(text) => number(cx, text, ty),
        Untyped::Null => Some(cx.zero(ty)),
        Untyped::Undef => Some(cx.undef(ty)),
        Untyped::Poison => Some(cx.poison(ty)),
        Untyped::Address(name) => cx.is_pointer(ty).then(|| cx.address(ty, name)),
        Untyped::Composite(members) => {
            let fits = |(index, &member)| cx.constant(member).map(|member| member.ty) == cx.member_type(ty, index);
            let all_fit = cx.member_count(ty) == Some(members.len() as u64) && (0..).zip(&members).all(fits);
            all_fit.then(|| cx.composite(ty, &members))
        }
        Untyped::Expression(kind, flags, operands, attributes) => {
            Some(cx.intern_constant(ty, ConstantKind::Expression { kind, flags, attributes, operands: &operands }))
        }
    }
}

/// A decimal number, or bits in hexadecimal, in every lane of `ty`.
fn number(cx: &Context, text: &str, ty: Type) -> Option<Value> {
    let width = u64::from(cx.scalar_width(ty)?);
    // Reading a big number is quadratic, and no number that fits is this long.
    if text.len() > limits::INTEGER_WIDTH as usize {
        return None;
    }
    let bits = match (text.strip_prefix("0x"), cx.float_kind(ty)) {
        (Some(digits), _) => BigUint::from_str_radix(digits, 16).ok()?,
        (None, Some(FloatKind::Single)) => text.parse::<f32>().ok()?.to_bits().into(),
        (None, Some(FloatKind::E4M3 | FloatKind::E5M2)) => return None,
        (None, Some(_)) => return Some(cx.float(ty, text.parse().ok()?)),
        (None, None) => match text.parse::<BigInt>().ok()?.into_parts() {
            (Sign::Minus, magnitude) if (&magnitude - 1u8).bits() >= width => return None,
            (Sign::Minus, magnitude) => (BigUint::from(1u8) << width) - magnitude,
            (_, magnitude) => magnitude,
        },
    };
    (bits.bits() <= width).then(|| cx.big_int(ty, &bits))
}
