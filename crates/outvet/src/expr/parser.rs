//! From an expression's text to its tree.

use super::functions::Function;
use super::lexer::{self, Token};
use super::{Comparison, Expr, Flaw, Loop, Macro, Op, Val};
use crate::error::Problem;

/// These bound the stack of every later walk over the tree.
const DEEPEST: usize = 48;
const LONGEST_CHAIN: usize = 200;

const MACROS: [&str; 7] = ["has", "all", "exists", "exists_one", "existsOne", "map", "filter"];

/// Parses the expression at `from`, and returns where the first token that is not part of it starts.
pub(super) fn parse(source: &str, from: usize) -> Result<(Expr, usize), Flaw> {
    let (token, start, end) = lexer::next(source, from)?;
    let mut parser = Parser { source, token, start, end, depth: 0, chain: 0 };
    let expr = parser.conditional()?;
    Ok((expr, parser.start))
}

/// The flaw of text that is left over at `at`.
pub(super) fn unexpected(source: &str, at: usize) -> Flaw {
    let found = lexer::next(source, at).map_or("", |(_, start, end)| &source[start..end]);
    let problem = Problem::new(if found.is_empty() {
        "the expression ends too soon".to_owned()
    } else {
        format!("unexpected `{found}`")
    });
    match found {
        "and" | "AND" => (at, problem.did_you_mean("&&")),
        "or" | "OR" => (at, problem.did_you_mean("||")),
        "not" => (at, problem.did_you_mean("!(… in …)")),
        _ => (at, problem),
    }
}

struct Parser<'s> {
    source: &'s str,
    token: Token<'s>,
    start: usize,
    end: usize,
    depth: usize,
    /// Operators applied one after another on the way to this token.
    chain: usize,
}

fn expr(op: Op, at: usize) -> Expr {
    Expr { op, at, weight: 1 }
}

impl<'s> Parser<'s> {
    fn advance(&mut self) -> Result<Token<'s>, Flaw> {
        let (next, start, end) = lexer::next(self.source, self.end)?;
        self.start = start;
        self.end = end;
        Ok(std::mem::replace(&mut self.token, next))
    }

    fn take(&mut self, symbol: &'static str) -> Result<bool, Flaw> {
        Ok(self.token == Token::Symbol(symbol) && self.advance().map(|_| true)?)
    }

    fn expect(&mut self, symbol: &'static str) -> Result<(), Flaw> {
        if self.take(symbol)? {
            return Ok(());
        }
        let (at, problem) = unexpected(self.source, self.start);
        Err((
            at,
            if problem.suggestion.is_some() {
                problem
            } else {
                problem.suggest(format!("`{symbol}` is expected here"))
            },
        ))
    }

    fn link(&mut self) -> Result<(), Flaw> {
        self.chain += 1;
        if self.chain > LONGEST_CHAIN || self.depth > DEEPEST {
            return Err((
                self.start,
                Problem::new("the expression is nested too deeply")
                    .suggest("split it with `let`, or into several rules"),
            ));
        }
        Ok(())
    }

    fn conditional(&mut self) -> Result<Expr, Flaw> {
        self.depth += 1;
        self.link()?;
        let mut parsed = self.binary(0)?;
        let at = self.start;
        if self.take("?")? {
            let then = self.conditional()?;
            self.expect(":")?;
            parsed = expr(Op::Choose(Box::new([parsed, then, self.conditional()?])), at);
        }
        self.depth -= 1;
        Ok(parsed)
    }

    fn binary(&mut self, loosest: u8) -> Result<Expr, Flaw> {
        let mut left = self.unary()?;
        loop {
            let (Token::Symbol(symbol) | Token::Word(symbol @ "in")) = self.token else { return Ok(left) };
            let strength = match symbol {
                "||" => 1,
                "&&" => 2,
                "==" | "!=" | "<" | "<=" | ">" | ">=" | "in" => 3,
                "+" | "-" => 4,
                "*" | "/" | "%" => 5,
                _ => 0,
            };
            if strength <= loosest {
                return Ok(left);
            }
            let at = self.start;
            self.advance()?;
            self.link()?;
            let chain = self.chain;
            let a = Box::new(left);
            let b = Box::new(self.binary(strength)?);
            self.chain = chain;
            let op = match symbol {
                "||" => Op::Or(a, b),
                "&&" => Op::And(a, b),
                "in" => Op::In(a, b),
                "==" => Op::Compare(Comparison::Equal, a, b),
                "!=" => Op::Compare(Comparison::NotEqual, a, b),
                "<" => Op::Compare(Comparison::Less, a, b),
                "<=" => Op::Compare(Comparison::LessOrEqual, a, b),
                ">" => Op::Compare(Comparison::Greater, a, b),
                ">=" => Op::Compare(Comparison::GreaterOrEqual, a, b),
                _ => Op::Arithmetic(char::from(symbol.as_bytes()[0]), a, b),
            };
            left = expr(op, at);
        }
    }

    fn unary(&mut self) -> Result<Expr, Flaw> {
        let at = self.start;
        let Token::Symbol(symbol @ ("!" | "-")) = self.token else { return self.member() };
        self.advance()?;
        self.link()?;
        let operand = self.unary()?;
        let op = match (symbol, &operand.op) {
            ("!", _) => Op::Not(Box::new(operand)),
            (_, Op::Literal(Val::Number(number))) => Op::Literal(Val::Number(number.negate())),
            _ => Op::Negate(Box::new(operand)),
        };
        Ok(expr(op, at))
    }

    fn member(&mut self) -> Result<Expr, Flaw> {
        let mut of = self.primary()?;
        loop {
            if self.take("[")? {
                let optional = self.take("?")?;
                let at = self.start;
                let index = Box::new(self.conditional()?);
                self.expect("]")?;
                of = expr(Op::Index { of: Box::new(of), index, optional }, at);
            } else if self.take(".")? {
                let optional = self.take("?")?;
                let at = self.start;
                let Token::Word(name) = self.advance()? else { return Err(unexpected(self.source, at)) };
                of = if self.take("(")? {
                    call(name, [of].into_iter().chain(self.list(")")?).collect(), at)?
                } else {
                    expr(Op::Field { of: Box::new(of), name: name.to_owned(), optional }, at)
                };
            } else {
                return Ok(of);
            }
            self.link()?;
        }
    }

    /// The expressions up to `closer`. Those of a map come as key, value, key, value.
    fn list(&mut self, closer: &'static str) -> Result<Vec<Expr>, Flaw> {
        let mut items = Vec::new();
        let chain = self.chain;
        while !self.take(closer)? {
            items.push(self.conditional()?);
            if closer == "}" {
                self.expect(":")?;
                items.push(self.conditional()?);
            }
            self.chain = chain;
            if !self.take(",")? {
                self.expect(closer)?;
                break;
            }
        }
        Ok(items)
    }

    fn primary(&mut self) -> Result<Expr, Flaw> {
        let at = self.start;
        let op = match self.advance()? {
            Token::Number(number) => Op::Literal(Val::Number(number)),
            Token::Text(text) => Op::Literal(text.into()),
            Token::Word("true") => Op::Literal(Val::Bool(true)),
            Token::Word("false") => Op::Literal(Val::Bool(false)),
            Token::Word("null") => Op::Literal(Val::Null),
            Token::Word("not") => return Err((at, Problem::new("unexpected `not`").did_you_mean("!"))),
            Token::Word(name) if self.take("(")? => return call(name, self.list(")")?, at),
            Token::Word(name) => Op::Name(name.to_owned()),
            Token::Symbol("[") => Op::List(self.list("]")?),
            Token::Symbol("{") => Op::Map(self.list("}")?),
            Token::Symbol("(") => {
                let inner = self.conditional()?;
                return self.expect(")").map(|()| inner);
            }
            Token::Symbol(_) | Token::End => return Err(unexpected(self.source, at)),
        };
        Ok(expr(op, at))
    }
}

/// `f(a, b)` and `a.f(b)` are the same call.
fn call(name: &str, arguments: Vec<Expr>, at: usize) -> Result<Expr, Flaw> {
    if let Some(function) = Function::all().find(|function| function.name == name) {
        return function
            .check_count(arguments.len())
            .map(|()| expr(Op::Call(function, arguments), at))
            .map_err(|problem| (at, problem));
    }
    if !MACROS.contains(&name) {
        let problem = Problem::unknown("function", name, Function::all().map(|function| function.name).chain(MACROS));
        return Err((
            at,
            if matches!(name, "len" | "length" | "count") { problem.did_you_mean("size") } else { problem },
        ));
    }
    let usage = if name == "has" { "has(self.field)".to_owned() } else { format!("list.{name}(item, expression)") };
    let misused = || (at, Problem::new(format!("`{name}` is not used this way")).suggest(format!("write `{usage}`")));
    let mut arguments = arguments.into_iter();
    let (over, variable) = match (arguments.next(), arguments.next()) {
        (Some(Expr { op: Op::Field { of, name: field, .. }, at, .. }), None) if name == "has" => {
            return Ok(expr(Op::Has(of, field), at));
        }
        (Some(over), Some(Expr { op: Op::Name(variable), .. })) => (over, variable),
        _ => return Err(misused()),
    };
    let (kind, test, transform) = match (name, arguments.next(), arguments.next(), arguments.next()) {
        ("all", test @ Some(_), None, _) => (Macro::All, test, None),
        ("exists", test @ Some(_), None, _) => (Macro::Exists, test, None),
        ("exists_one" | "existsOne", test @ Some(_), None, _) => (Macro::ExistsOne, test, None),
        ("filter", test @ Some(_), None, _) => (Macro::Collect, test, None),
        ("map", transform @ Some(_), None, _) => (Macro::Collect, None, transform),
        ("map", test, transform @ Some(_), None) => (Macro::Collect, test, transform),
        _ => return Err(misused()),
    };
    Ok(expr(Op::Loop(Box::new(Loop { kind, variable, over, test, transform })), at))
}
