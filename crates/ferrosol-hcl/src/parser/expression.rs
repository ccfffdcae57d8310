//! Operators, terms and the steps that follow them.

use super::{Parsed, Parser};
use crate::lexer::{Kind, Token};
use crate::{BinaryOp, Call, ExprKind, Expression, For, Ident, Loop, ObjectItem, Step, StepKind, UnaryOp};

const STAR: Kind = Kind::Operator(BinaryOp::Multiply);
const INVALID_FOR: &str = "Invalid 'for' expression";

fn precedence(operator: BinaryOp) -> u8 {
    use BinaryOp::*;
    match operator {
        Or => 0,
        And => 1,
        Equal | NotEqual => 2,
        Less | LessOrEqual | Greater | GreaterOrEqual => 3,
        Add | Subtract => 4,
        Multiply | Divide | Modulo => 5,
    }
}

impl Parser<'_> {
    pub(super) fn expression(&mut self) -> Parsed<Expression> {
        let start = self.peek().start;
        let condition = self.operation(0)?;
        if !self.eat(Kind::Question) {
            return Ok(condition);
        }
        self.nested(self.newlines_count, |parser| {
            let then = parser.expression()?;
            parser.expect(
                Kind::Colon,
                "Missing false expression in conditional",
                "A colon and the result for a false condition must follow.",
            )?;
            let otherwise = parser.expression()?;
            Ok(parser.node(ExprKind::Conditional { condition, then, otherwise }, start))
        })
    }

    fn next_operator(&self) -> Option<BinaryOp> {
        match self.peek().kind {
            Kind::Operator(operator) => Some(operator),
            _ => None,
        }
    }

    fn operation(&mut self, weakest: u8) -> Parsed<Expression> {
        let start = self.peek().start;
        let mut left = self.operand()?;
        while let Some(level) = self.next_operator().map(precedence).filter(|&level| level >= weakest) {
            let mut rest = Vec::new();
            while let Some(operator) = self.next_operator().filter(|&operator| precedence(operator) == level) {
                self.take();
                rest.push((operator, self.operation(level + 1)?));
            }
            left = self.node(ExprKind::Binary(left, rest), start);
        }
        Ok(left)
    }

    fn operand(&mut self) -> Parsed<Expression> {
        let start = self.peek().start;
        let term = self.term()?;
        let term = self.node(term, start);
        let steps = self.steps()?;
        Ok(if steps.is_empty() { term } else { self.node(ExprKind::Traversal(term, steps), start) })
    }

    fn steps(&mut self) -> Parsed<Vec<Step>> {
        let mut steps = Vec::new();
        loop {
            let start = self.peek().start;
            let kind = if self.eat(Kind::Dot) {
                if self.eat(STAR) { self.attribute_splat()? } else { self.dotted_step()? }
            } else if self.eat(Kind::OpenBracket) {
                self.bracketed_step()?
            } else {
                return Ok(steps);
            };
            steps.push(Step { kind, span: self.span_from(start) });
        }
    }

    /// What follows a dot: a name, or the old form of an index.
    fn dotted_step(&mut self) -> Parsed<StepKind> {
        let token = self.peek();
        match token.kind {
            Kind::Ident => {
                self.take();
                Ok(StepKind::Attribute(self.text(token).to_owned()))
            }
            Kind::Number if self.text(token).contains('.') => {
                Err(self.unexpected("Invalid legacy index syntax", "Write a chain of indexes in brackets: [0][1]."))
            }
            Kind::Number => {
                let number = self.number()?;
                Ok(StepKind::Index(self.node(number, token.start)))
            }
            STAR => Err(self.unexpected("Nested splat expression not allowed", "Write nested splats with [*].")),
            _ => Err(self.unexpected("Invalid attribute name", "An attribute's name must follow the dot.")),
        }
    }

    /// `.*` takes in only the dotted steps after it.
    fn attribute_splat(&mut self) -> Parsed<StepKind> {
        let mut steps = Vec::new();
        while self.peek().kind == Kind::Dot {
            let start = self.take().start;
            steps.push(Step { kind: self.dotted_step()?, span: self.span_from(start) });
        }
        Ok(StepKind::Splat(steps))
    }

    fn bracketed_step(&mut self) -> Parsed<StepKind> {
        if self.eat(STAR) {
            self.expect(Kind::CloseBracket, "Missing close bracket on splat index", "A splat is written [*].")?;
            return self.nested(self.newlines_count, Self::steps).map(StepKind::Splat);
        }
        self.nested(false, |parser| {
            let index = parser.expression()?;
            parser.expect(Kind::CloseBracket, "Missing close bracket on index", "A ] must end the index here.")?;
            Ok(StepKind::Index(index))
        })
    }

    fn term(&mut self) -> Parsed<ExprKind> {
        let token = self.peek();
        let parse: fn(&mut Self, Token) -> Parsed<ExprKind> = match token.kind {
            Kind::Number => return self.number(),
            Kind::Ident => return self.name(),
            Kind::OpenQuote | Kind::OpenHeredoc => {
                self.take();
                return self.template(token);
            }
            Kind::Bang => return self.unary(UnaryOp::Not),
            Kind::Operator(BinaryOp::Subtract) => return self.unary(UnaryOp::Negate),
            Kind::OpenParen => Self::parenthesized,
            Kind::OpenBracket => Self::tuple,
            Kind::OpenBrace => Self::object,
            Kind::End => return Err(self.unexpected("Missing expression", "The file ends where a value should be.")),
            _ => return Err(self.unexpected("Invalid expression", "An expression must start here.")),
        };
        self.take();
        self.nested(false, |parser| parse(parser, token))
    }

    fn number(&mut self) -> Parsed<ExprKind> {
        let text = self.text(self.peek());
        let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, ""));
        if mantissa.matches('.').count() > 1 || exponent.contains(['.', 'e', 'E']) {
            return Err(self.unexpected("Invalid number literal", "This is not a number. Should it be in quotes?"));
        }
        self.take();
        Ok(ExprKind::Number(text.to_owned()))
    }

    fn unary(&mut self, operator: UnaryOp) -> Parsed<ExprKind> {
        self.take();
        Ok(ExprKind::Unary(operator, self.nested(self.newlines_count, Self::operand)?))
    }

    fn name(&mut self) -> Parsed<ExprKind> {
        let token = self.take();
        if matches!(self.peek().kind, Kind::OpenParen | Kind::DoubleColon) {
            return self.call(token);
        }
        Ok(match self.text(token) {
            "null" => ExprKind::Null,
            "true" => ExprKind::Bool(true),
            "false" => ExprKind::Bool(false),
            name => ExprKind::Variable(name.to_owned()),
        })
    }

    fn call(&mut self, first: Token) -> Parsed<ExprKind> {
        let mut name = self.text(first).to_owned();
        while self.eat(Kind::DoubleColon) {
            let part = self.expect(Kind::Ident, "Missing function name", "A name must follow the ::.")?;
            name.extend(["::", self.text(part)]);
        }
        let name = Ident { name, span: self.span_from(first.start) };
        self.expect(Kind::OpenParen, "Missing open parenthesis", "A function's arguments must follow its name.")?;
        self.nested(false, |parser| {
            let mut call = Call { name, arguments: Vec::new(), expand_last: false };
            while !parser.eat(Kind::CloseParen) {
                call.arguments.push(parser.expression()?);
                if parser.eat(Kind::Ellipsis) {
                    call.expand_last = true;
                    let detail = "Only the last argument can be expanded, and ) must follow at once.";
                    parser.expect(Kind::CloseParen, "Missing closing parenthesis", detail)?;
                    break;
                }
                if !parser.eat(Kind::Comma) && parser.peek().kind != Kind::CloseParen {
                    let detail = "A comma or a ) must follow each argument.";
                    return Err(parser.unclosed(first, "function call", "Missing argument separator", detail));
                }
            }
            Ok(ExprKind::Call(call))
        })
    }

    fn parenthesized(&mut self, _open: Token) -> Parsed<ExprKind> {
        let inner = self.expression()?;
        self.expect(Kind::CloseParen, "Unbalanced parentheses", "A ) must end the expression here.")?;
        Ok(ExprKind::Parenthesized(inner))
    }

    fn tuple(&mut self, open: Token) -> Parsed<ExprKind> {
        if self.eat_keyword("for") {
            return self.for_expression(Kind::CloseBracket);
        }
        let mut elements = Vec::new();
        while !self.eat(Kind::CloseBracket) {
            elements.push(self.expression()?);
            if !self.eat(Kind::Comma) && self.peek().kind != Kind::CloseBracket {
                let detail = "A comma or a ] must follow each element.";
                return Err(self.unclosed(open, "tuple constructor expression", "Missing item separator", detail));
            }
        }
        Ok(ExprKind::Tuple(elements))
    }

    fn object(&mut self, open: Token) -> Parsed<ExprKind> {
        const WHAT: &str = "object constructor expression";
        if self.eat_keyword("for") {
            return self.for_expression(Kind::CloseBrace);
        }
        self.newlines_count = true;
        let mut items = Vec::new();
        loop {
            while self.eat(Kind::Newline) {}
            if self.eat(Kind::CloseBrace) {
                return Ok(ExprKind::Object(items));
            }
            let mut key = self.expression()?;
            if let Some(name) = key.keyword() {
                key = Expression::new(ExprKind::String(name.to_owned()), key.span.clone());
            }
            if !self.eat(Kind::Equal) && !self.eat(Kind::Colon) {
                let detail = "An equals sign and a value must follow each key.";
                return Err(self.unclosed(open, WHAT, "Missing key/value separator", detail));
            }
            items.push(ObjectItem { key, value: self.expression()? });
            if !self.eat(Kind::Comma) && !matches!(self.peek().kind, Kind::Newline | Kind::CloseBrace) {
                let detail = "A newline, a comma or a } must follow each value.";
                return Err(self.unclosed(open, WHAT, "Missing attribute separator", detail));
            }
        }
    }

    /// What follows `for`, in an expression or a template.
    pub(super) fn loop_head(&mut self) -> Parsed<Loop> {
        let mut name = self.expect(Kind::Ident, INVALID_FOR, "A variable's name must follow `for`.")?;
        let mut key = None;
        if self.eat(Kind::Comma) {
            key = Some(self.text(name).to_owned());
            name = self.expect(Kind::Ident, INVALID_FOR, "A second variable's name must follow the comma.")?;
        }
        if !self.eat_keyword("in") {
            return Err(self.unexpected(INVALID_FOR, "The word `in` must follow the variables."));
        }
        Ok(Loop { key, value: self.text(name).to_owned(), collection: self.expression()? })
    }

    fn for_expression(&mut self, close: Kind) -> Parsed<ExprKind> {
        let head = self.loop_head()?;
        self.expect(Kind::Colon, INVALID_FOR, "A colon must follow the collection.")?;
        let (mut key, mut value, mut grouped) = (None, self.expression()?, false);
        if close == Kind::CloseBrace {
            self.expect(Kind::Arrow, INVALID_FOR, "In braces, the result is written `key => value`.")?;
            key = Some(std::mem::replace(&mut value, self.expression()?));
            grouped = self.eat(Kind::Ellipsis);
        } else if matches!(self.peek().kind, Kind::Arrow | Kind::Ellipsis) {
            return Err(self.unexpected(INVALID_FOR, "Keys and grouping need braces, not square brackets."));
        }
        let condition = if self.eat_keyword("if") { Some(self.expression()?) } else { None };
        self.expect(close, INVALID_FOR, "The `for` expression should end here.")?;
        Ok(ExprKind::For(Box::new(For { head, key, value, condition, grouped })))
    }
}
