//! From an expression's text to its tree.

use super::calls::{self, call};
use super::functions::optionals;
use super::lexer::{self, Token};
use super::{Comparison, Expr, Flaw, Macro, Op, Val};
use crate::error::Problem;

/// These bound the stack of every later walk over the tree.
const DEEPEST: usize = 48;
const LONGEST_CHAIN: usize = 200;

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
            parsed = Expr::new(Op::Choose(Box::new([parsed, then, self.conditional()?])), at);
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
                "==" if compares_optionals(&a, &b) => Op::Call(&optionals::EQUAL, vec![*a, *b]),
                "!=" if compares_optionals(&a, &b) => {
                    Op::Not(Box::new(Expr::new(Op::Call(&optionals::EQUAL, vec![*a, *b]), at)))
                }
                "==" => Op::Compare(Comparison::Equal, a, b),
                "!=" => Op::Compare(Comparison::NotEqual, a, b),
                "<" => Op::Compare(Comparison::Less, a, b),
                "<=" => Op::Compare(Comparison::LessOrEqual, a, b),
                ">" => Op::Compare(Comparison::Greater, a, b),
                ">=" => Op::Compare(Comparison::GreaterOrEqual, a, b),
                _ => Op::Arithmetic(char::from(symbol.as_bytes()[0]), a, b),
            };
            left = Expr::new(op, at);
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
        Ok(Expr::new(op, at))
    }

    fn member(&mut self) -> Result<Expr, Flaw> {
        let mut of = self.primary()?;
        loop {
            if self.take("[")? {
                let optional = self.take("?")? || is_optional(&of);
                let at = self.start;
                let index = Box::new(self.conditional()?);
                self.expect("]")?;
                of = Expr::new(Op::Index { of: Box::new(of), index, optional }, at);
            } else if self.take(".")? {
                let optional = self.take("?")? || is_optional(&of);
                let at = self.start;
                let (Token::Word(name) | Token::Quoted(name)) = self.advance()? else {
                    return Err(unexpected(self.source, at));
                };
                of = if self.take("(")? {
                    let arguments = self.arguments()?;
                    match qualified(&of, name) {
                        Some(name) => call(name, arguments, of.at)?,
                        None => call(name, [of].into_iter().chain(arguments).collect(), at)?,
                    }
                } else {
                    Expr::new(Op::Field { of: Box::new(of), name: name.to_owned(), optional }, at)
                };
            } else {
                return Ok(of);
            }
            self.link()?;
        }
    }

    fn arguments(&mut self) -> Result<Vec<Expr>, Flaw> {
        self.list(")").map(|(arguments, _)| arguments)
    }

    /// A list or a map.
    fn collection(&mut self, closer: &'static str, op: fn(Vec<Expr>) -> Op, at: usize) -> Result<Op, Flaw> {
        let (items, has_optional) = self.list(closer)?;
        Ok(if has_optional { Op::Call(&optionals::PRESENT, vec![Expr::new(op(items), at)]) } else { op(items) })
    }

    /// The expressions up to `closer`, and whether any is marked `?`. Those of a map come as key, value, key, value.
    fn list(&mut self, closer: &'static str) -> Result<(Vec<Expr>, bool), Flaw> {
        let mut items = Vec::new();
        let mut has_optional = false;
        let chain = self.chain;
        while !self.take(closer)? {
            has_optional |= closer != ")" && self.take("?")?;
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
        Ok((items, has_optional))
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
            Token::Word(name) if self.take("(")? => return call(name, self.arguments()?, at),
            Token::Word(name) => Op::Name(name.to_owned()),
            Token::Symbol("[") => self.collection("]", Op::List, at)?,
            Token::Symbol("{") => self.collection("}", Op::Map, at)?,
            Token::Symbol("(") => {
                let inner = self.conditional()?;
                return self.expect(")").map(|()| inner);
            }
            Token::Symbol(_) | Token::Quoted(_) | Token::End => return Err(unexpected(self.source, at)),
        };
        Ok(Expr::new(op, at))
    }
}

/// Whether the value may be missing. Whatever is read from it is then optional too.
fn is_optional(expr: &Expr) -> bool {
    match &expr.op {
        Op::Field { optional, .. } | Op::Index { optional, .. } => *optional,
        Op::Call(function, _) => function.is_optional,
        Op::Loop(each) => each.kind == Macro::IfPresent,
        _ => false,
    }
}

/// `a.?b == c.?d` is an error if a field is missing, as other uses of a missing value are. `a.?b == optional.none()` asks
/// whether it is.
fn compares_optionals(left: &Expr, right: &Expr) -> bool {
    is_optional(left) && is_optional(right) && [left, right].iter().any(|side| matches!(side.op, Op::Call(..)))
}

/// The full name of `of.name(…)`, if that is a function such as `math.abs`.
fn qualified(of: &Expr, name: &str) -> Option<&'static str> {
    let Op::Name(namespace) = &of.op else { return None };
    calls::names().find(|known| known.split_once('.') == Some((namespace, name)))
}
