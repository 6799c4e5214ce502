//! Reads the language straight into the `array` dialect.
//!
//! ```text
//! kernel     = "kernel" name "(" [parameter {"," parameter}] ")" "=" expression
//! parameter  = name ["[" "]"]
//! expression = term {("+" | "-") term}
//! term       = factor {"*" factor}
//! factor     = number | name | "(" expression ")" | "repeat" number name "=" expression "{" expression "}"
//! ```

use spirula::ir::{Builder, Context, Function, Location, Module, Type, Value, limits};
use spirula::{Error, ErrorKind, Result, llvm};

use super::dialect as array;

#[derive(Clone, Copy)]
struct Token<'a> {
    /// Empty at the end of the file.
    text: &'a str,
    location: Location,
}

struct Parser<'a> {
    cx: &'a Context,
    next: Token<'a>,
    rest: std::vec::IntoIter<Token<'a>>,
    /// The arrays that have names, innermost last.
    scope: Vec<(&'a str, Value)>,
    depth: usize,
}

/// Parses `text`, the content of `file`.
pub fn parse(cx: &Context, file: &str, text: &str) -> Result<Module> {
    let next = Token { text: "", location: Location::UNKNOWN };
    let mut parser = Parser { cx, next, rest: tokens(cx, file, text).into_iter(), scope: Vec::new(), depth: 0 };
    parser.advance();
    let mut module = Module::new(cx.clone());
    while !parser.next.text.is_empty() {
        let location = parser.next.location;
        module.add_function(parser.kernel()?).map_err(|error| error.at_location(cx, location))?;
    }
    Ok(module)
}

fn tokens<'a>(cx: &Context, file: &str, text: &'a str) -> Vec<Token<'a>> {
    let is_word = |character: char| character.is_alphanumeric() || character == '_';
    let (file, mut tokens) = (cx.name(file), Vec::new());
    for (number, line) in (1..).zip(text.lines()) {
        let (mut rest, mut column) = (line, 1);
        while let Some(first) = rest.chars().next().filter(|&first| first != '#') {
            let word = rest.find(|character| !is_word(character)).unwrap_or(rest.len());
            let (text, after) = rest.split_at(word.max(first.len_utf8()));
            if !first.is_whitespace() {
                tokens.push(Token { text, location: cx.location(file, number, column) });
            }
            (rest, column) = (after, column + text.chars().count() as u32);
        }
    }
    tokens
}

impl<'a> Parser<'a> {
    fn advance(&mut self) -> Token<'a> {
        let following = self.rest.next().unwrap_or(Token { text: "", ..self.next });
        std::mem::replace(&mut self.next, following)
    }

    fn eat(&mut self, text: &str) -> Option<Token<'a>> {
        (self.next.text == text).then(|| self.advance())
    }

    /// Takes the next token if `read` accepts it as `what`.
    fn take<T>(&mut self, what: &str, read: impl FnOnce(&'a str) -> Option<T>) -> Result<T> {
        let token = self.advance();
        read(token.text).ok_or_else(|| {
            let found = if token.text.is_empty() { "the end".into() } else { format!("`{}`", token.text) };
            Error::new(ErrorKind::Syntax, format!("expected {what}, found {found}"))
                .at_location(self.cx, token.location)
        })
    }

    fn expect(&mut self, wanted: &str) -> Result<()> {
        self.take(&format!("`{wanted}`"), |text| (text == wanted).then_some(()))
    }

    fn name(&mut self) -> Result<&'a str> {
        self.take("a name", |text| text.starts_with(char::is_alphabetic).then_some(text))
    }

    fn kernel(&mut self) -> Result<Function> {
        let (cx, location) = (self.cx, self.next.location);
        let buffer = cx.pointer_type(llvm::space::GLOBAL);
        self.expect("kernel")?;
        let name = cx.name(self.name()?);
        self.expect("(")?;
        let (mut names, mut types) = (Vec::new(), vec![buffer]);
        while self.eat(")").is_none() {
            if !names.is_empty() {
                self.expect(",")?;
            }
            names.push(self.name()?);
            types.push(if self.eat("[").is_some() { self.expect("]").map(|()| buffer)? } else { Type::I32 });
        }
        self.expect("=")?;

        let mut kernel = Function::new(name, cx.function_type(Type::VOID, &types));
        (kernel.is_kernel, kernel.location) = (true, location);
        let b = &mut Builder::define(cx, &mut kernel);
        b.location = location;
        let arguments = b.arguments().to_vec();
        self.scope.clear();
        for (name, &argument) in names.into_iter().zip(&arguments[1..]) {
            let kind = if b.type_of(argument) == buffer { array::Read } else { array::Splat };
            self.scope.push((name, b.op(kind, array::array_type(cx), &[argument])));
        }
        let result = self.expression(b)?;
        array::Write::build(b, arguments[0], result);
        llvm::Return::build(b, &[]);
        Ok(kernel)
    }

    fn expression(&mut self, b: &mut Builder<'_>) -> Result<Value> {
        self.depth += 1;
        if self.depth > limits::NESTING {
            return Err(Error::limit("the expression is nested too deeply").at_location(self.cx, self.next.location));
        }
        let mut left = self.term(b)?;
        while let Some(operator) = self.eat("+").or_else(|| self.eat("-")) {
            let right = self.term(b)?;
            b.location = operator.location;
            left = b.binary(if operator.text == "+" { array::Add } else { array::Sub }, left, right);
        }
        self.depth -= 1;
        Ok(left)
    }

    fn term(&mut self, b: &mut Builder<'_>) -> Result<Value> {
        let mut left = self.factor(b)?;
        while let Some(operator) = self.eat("*") {
            let right = self.factor(b)?;
            b.location = operator.location;
            left = b.binary(array::Mul, left, right);
        }
        Ok(left)
    }

    fn factor(&mut self, b: &mut Builder<'_>) -> Result<Value> {
        if self.eat("(").is_some() {
            let inner = self.expression(b)?;
            return self.expect(")").map(|()| inner);
        }
        if let Some(keyword) = self.eat("repeat") {
            return self.repeat(b, keyword.location);
        }
        b.location = self.next.location;
        let named = self.scope.iter().rev().find(|(name, _)| *name == self.next.text).map(|&(_, value)| value);
        self.take("a number or a known name", |text| {
            named.or_else(|| Some(array::Splat::build(b, array::array_type(b.cx), b.cx.literal(text.parse().ok()?))))
        })
    }

    fn repeat(&mut self, b: &mut Builder<'_>, location: Location) -> Result<Value> {
        let (cx, ty) = (self.cx, array::array_type(self.cx));
        let count = self.take("a count", |text| text.parse().ok())?;
        let name = self.name()?;
        self.expect("=")?;
        let first = self.expression(b)?;
        b.location = location;
        let repeat = b.create(array::Repeat, &[ty], &[first], cx.dictionary(&[("count", array::times(cx, count))]));

        let inner = &mut b.nest(repeat, &[ty]);
        self.scope.push((name, inner.arguments()[0]));
        self.expect("{")?;
        let next = self.expression(inner)?;
        self.expect("}")?;
        self.scope.pop();
        array::Yield::build(inner, next);
        Ok(b.body.first_result(repeat))
    }
}
