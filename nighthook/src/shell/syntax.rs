//! The walk over a line's syntax tree, down to its simple commands and redirections.

use brush_parser::ParserOptions;
use brush_parser::ast::{
    AndOr, AssignmentName, AssignmentValue, Command, CommandPrefixOrSuffixItem as Item, CompoundCommand, CompoundList,
    ExtendedTestExpr, ForClauseCommand, IoFileRedirectKind as Kind, IoFileRedirectTarget as Target, IoRedirect,
    Pipeline, RedirectList, SeparatorOperator, SimpleCommand,
};
use nightkit_core::Result;

use super::{Reader, UNKNOWN, bounds, program, unreadable};
use crate::act::Act;

/// The most turns of `for` loops that are followed one by one. After them a loop's variable is unknown.
const TURN_LIMIT: usize = 256;

/// The text that a command reads or prints, where the line spells it out.
type Text = Option<String>;

impl Reader {
    pub(super) fn script(&mut self, script: &str) -> Result<()> {
        bounds::check_script(script)?;
        let options = ParserOptions::default();
        let tokens = brush_parser::uncached_tokenize_str(script, &options.tokenizer_options()).map_err(unreadable)?;
        bounds::check_tokens(&tokens)?;
        let parsed = brush_parser::parse_tokens(&tokens, &options).map_err(unreadable)?;
        parsed.complete_commands.iter().try_for_each(|list| self.list(list))
    }

    fn list(&mut self, list: &CompoundList) -> Result<()> {
        for item in &list.0 {
            let rest = item.0.additional.iter().map(|(AndOr::And(next) | AndOr::Or(next))| next);
            let read =
                |reader: &mut Self| [&item.0.first].into_iter().chain(rest).try_for_each(|it| reader.pipeline(it));
            if matches!(item.1, SeparatorOperator::Async) { self.apart(read) } else { read(self) }?;
        }
        Ok(())
    }

    fn pipeline(&mut self, pipeline: &Pipeline) -> Result<()> {
        if let [command] = pipeline.seq.as_slice() {
            return self.command(command, None).map(drop);
        }
        let mut piped = None;
        for command in &pipeline.seq {
            self.apart(|reader| reader.command(command, piped.take()).map(|printed| piped = printed))?;
        }
        Ok(())
    }

    fn command(&mut self, command: &Command, input: Text) -> Result<Text> {
        match command {
            Command::Simple(simple) => return self.simple(simple, input),
            Command::Compound(compound, redirects) => {
                self.redirects(redirects.as_ref())?;
                self.deeper(|reader| reader.compound(compound))?;
            }
            Command::Function(function) => {
                self.redirects(function.body.1.as_ref())?;
                self.apart(|reader| reader.compound(&function.body.0))?;
            }
            Command::ExtendedTest(test, redirects) => {
                self.redirects(redirects.as_ref())?;
                self.test(&test.expr)?;
            }
        }
        Ok(None)
    }

    fn compound(&mut self, compound: &CompoundCommand) -> Result<()> {
        match compound {
            CompoundCommand::Arithmetic(sum) => self.document(&sum.expr.value).map(drop),
            CompoundCommand::ArithmeticForClause(clause) => self.list(&clause.body.list),
            CompoundCommand::BraceGroup(group) => self.list(&group.list),
            CompoundCommand::Subshell(subshell) => self.apart(|reader| reader.list(&subshell.list)),
            CompoundCommand::Coprocess(coprocess) => {
                self.apart(|reader| reader.command(&coprocess.body, None).map(drop))
            }
            CompoundCommand::ForClause(clause) => self.for_loop(clause),
            CompoundCommand::CaseClause(case) => {
                self.text(&case.value.value)?;
                case.cases.iter().flat_map(|case| &case.cmd).try_for_each(|list| self.list(list))
            }
            CompoundCommand::IfClause(clause) => {
                let elses = clause.elses.iter().flatten().flat_map(|it| it.condition.iter().chain([&it.body]));
                [&clause.condition, &clause.then].into_iter().chain(elses).try_for_each(|list| self.list(list))
            }
            CompoundCommand::WhileClause(clause) | CompoundCommand::UntilClause(clause) => {
                self.list(&clause.0).and_then(|()| self.list(&clause.1.list))
            }
        }
    }

    fn for_loop(&mut self, clause: &ForClauseCommand) -> Result<()> {
        let mut values = Vec::new();
        for word in clause.values.iter().flatten() {
            values.extend(self.fields(&word.value)?);
        }
        values.truncate(TURN_LIMIT.saturating_sub(self.turns));
        self.turns += values.len();
        if values.is_empty() {
            values.push(UNKNOWN.into());
        }
        values.into_iter().try_for_each(|value| {
            self.scope.variables.insert(clause.variable_name.clone(), value);
            self.list(&clause.body.list)
        })
    }

    fn test(&mut self, test: &ExtendedTestExpr) -> Result<()> {
        match test {
            ExtendedTestExpr::And(left, right) | ExtendedTestExpr::Or(left, right) => {
                self.test(left).and_then(|()| self.test(right))
            }
            ExtendedTestExpr::Not(inner) | ExtendedTestExpr::Parenthesized(inner) => self.test(inner),
            ExtendedTestExpr::UnaryTest(_, word) => self.text(&word.value).map(drop),
            ExtendedTestExpr::BinaryTest(_, left, right) => {
                self.text(&left.value).and(self.text(&right.value)).map(drop)
            }
        }
    }

    fn simple(&mut self, command: &SimpleCommand, mut input: Text) -> Result<Text> {
        let (mut words, mut assigned) = (Vec::new(), Vec::new());
        let name = command.word_or_name.clone().map(Item::Word);
        let before = command.prefix.iter().flat_map(|prefix| &prefix.0);
        for item in before.chain(&name).chain(command.suffix.iter().flat_map(|suffix| &suffix.0)) {
            match item {
                Item::Word(word) => words.extend(self.fields(&word.value)?),
                Item::IoRedirect(redirect) => input = self.redirect(redirect)?.or(input),
                Item::ProcessSubstitution(_, subshell) => {
                    self.apart(|reader| reader.list(&subshell.list))?;
                    words.push(UNKNOWN.into());
                }
                Item::AssignmentWord(_, word) if !words.is_empty() => words.push(self.text(&word.value)?),
                Item::AssignmentWord(assignment, word) => {
                    let (AssignmentName::VariableName(name) | AssignmentName::ArrayElementName(name, _)) =
                        &assignment.name;
                    let value = match &assignment.value {
                        AssignmentValue::Scalar(value) if !assignment.append => self.text(&value.value)?,
                        _ => self.text(&word.value).map(|_| UNKNOWN.into())?,
                    };
                    assigned.push((name.clone(), value));
                }
            }
        }
        let Some((name, args)) = words.split_first() else {
            self.scope.variables.extend(assigned);
            return Ok(None);
        };
        self.run(&words, input.as_deref())?;
        Ok(match program(name) {
            "echo" => Some(args.join(" ")),
            "cat" if args.is_empty() => input,
            _ => None,
        })
    }

    fn redirects(&mut self, redirects: Option<&RedirectList>) -> Result<()> {
        redirects.iter().flat_map(|list| &list.0).try_for_each(|redirect| self.redirect(redirect).map(drop))
    }

    fn redirect(&mut self, redirect: &IoRedirect) -> Result<Text> {
        let written = match redirect {
            IoRedirect::HereString(_, word) => return self.text(&word.value).map(Some),
            IoRedirect::HereDocument(_, here) if here.requires_expansion => {
                return self.document(&here.doc.value).map(Some);
            }
            IoRedirect::HereDocument(_, here) => return Ok(Some(here.doc.value.clone())),
            IoRedirect::File(_, _, Target::Fd(_)) => Vec::new(),
            IoRedirect::File(_, _, Target::ProcessSubstitution(_, subshell)) => {
                self.apart(|reader| reader.list(&subshell.list)).map(|()| Vec::new())?
            }
            IoRedirect::File(
                _,
                Kind::Read | Kind::DuplicateInput,
                Target::Filename(word) | Target::Duplicate(word),
            ) => self.text(&word.value).map(|_| Vec::new())?,
            IoRedirect::File(_, _, Target::Duplicate(word)) => {
                let is_descriptor = |field: &String| field.chars().all(|c| c.is_ascii_digit() || c == '-');
                self.fields(&word.value)?.into_iter().filter(|field| !is_descriptor(field)).collect()
            }
            IoRedirect::File(_, _, Target::Filename(word)) | IoRedirect::OutputAndError(word, _) => {
                self.fields(&word.value)?
            }
        };
        self.note(written.iter().map(String::as_str), Act::Write);
        Ok(None)
    }
}
