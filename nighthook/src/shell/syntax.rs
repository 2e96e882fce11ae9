//! The walk over a line's syntax tree, down to its simple commands and redirections.
//!
//! Where the line spells out the text that a command reads or prints, that is passed along as
//! `stdin` and given back as its output.

use brush_parser::ast::{
    AndOr, AndOrList, Assignment, AssignmentName, AssignmentValue, Command,
    CommandPrefixOrSuffixItem as Item, CompoundCommand, CompoundList, CompoundListItem,
    ExtendedTestExpr, ForClauseCommand, IfClauseCommand, IoFileRedirectKind, IoFileRedirectTarget,
    IoRedirect, Pipeline, RedirectList, SeparatorOperator, SimpleCommand, Word,
};

use super::args::program_name;
use super::limits::Result;
use super::parse;
use super::scope::UNKNOWN;
use super::walker::Walker;

/// The most turns of `for` loops that are followed one by one. After them a loop's variable is
/// unknown.
const TURN_LIMIT: usize = 256;

impl Walker {
    pub(super) fn walk_script(&mut self, script: &str) -> Result<()> {
        for list in &parse::script(script)?.complete_commands {
            self.walk_list(list)?;
        }
        Ok(())
    }

    fn walk_list(&mut self, list: &CompoundList) -> Result<()> {
        for CompoundListItem(chain, separator) in &list.0 {
            match separator {
                SeparatorOperator::Async => self.in_subshell(|walker| walker.walk_chain(chain))?,
                SeparatorOperator::Sequence => self.walk_chain(chain)?,
            }
        }
        Ok(())
    }

    fn walk_subshell(&mut self, list: &CompoundList) -> Result<()> {
        self.in_subshell(|walker| walker.walk_list(list))
    }

    /// Pipelines joined by `&&` and `||`.
    fn walk_chain(&mut self, chain: &AndOrList) -> Result<()> {
        self.walk_pipeline(&chain.first)?;
        for AndOr::And(pipeline) | AndOr::Or(pipeline) in &chain.additional {
            self.walk_pipeline(pipeline)?;
        }
        Ok(())
    }

    fn walk_pipeline(&mut self, pipeline: &Pipeline) -> Result<()> {
        if let [command] = pipeline.seq.as_slice() {
            self.walk_command(command, None)?;
            return Ok(());
        }
        let mut piped = None;
        for command in &pipeline.seq {
            piped = self.in_subshell(|walker| walker.walk_command(command, piped))?;
        }
        Ok(())
    }

    fn walk_command(&mut self, command: &Command, stdin: Option<String>) -> Result<Option<String>> {
        match command {
            Command::Simple(simple) => return self.walk_simple(simple, stdin),
            Command::Compound(compound, redirects) => {
                self.walk_redirects(redirects.as_ref())?;
                self.nested(|walker| walker.walk_compound(compound))?;
            }
            Command::Function(function) => {
                self.walk_redirects(function.body.1.as_ref())?;
                self.in_subshell(|walker| walker.walk_compound(&function.body.0))?;
            }
            Command::ExtendedTest(test, redirects) => {
                self.walk_redirects(redirects.as_ref())?;
                self.walk_test(&test.expr)?;
            }
        }
        Ok(None)
    }

    fn walk_compound(&mut self, compound: &CompoundCommand) -> Result<()> {
        match compound {
            CompoundCommand::Arithmetic(arithmetic) => {
                self.expand_document(&arithmetic.expr.value)?;
            }
            CompoundCommand::ArithmeticForClause(clause) => self.walk_list(&clause.body.list)?,
            CompoundCommand::BraceGroup(group) => self.walk_list(&group.list)?,
            CompoundCommand::Subshell(subshell) => self.walk_subshell(&subshell.list)?,
            CompoundCommand::Coprocess(coprocess) => {
                self.in_subshell(|walker| walker.walk_command(&coprocess.body, None))?;
            }
            CompoundCommand::ForClause(clause) => self.walk_for(clause)?,
            CompoundCommand::CaseClause(clause) => {
                self.expand_to_text(&clause.value.value)?;
                for case in &clause.cases {
                    if let Some(body) = &case.cmd {
                        self.walk_list(body)?;
                    }
                }
            }
            CompoundCommand::IfClause(clause) => self.walk_if(clause)?,
            CompoundCommand::WhileClause(clause) | CompoundCommand::UntilClause(clause) => {
                self.walk_list(&clause.0)?;
                self.walk_list(&clause.1.list)?;
            }
        }
        Ok(())
    }

    fn walk_if(&mut self, clause: &IfClauseCommand) -> Result<()> {
        self.walk_list(&clause.condition)?;
        self.walk_list(&clause.then)?;
        for branch in clause.elses.iter().flatten() {
            if let Some(condition) = &branch.condition {
                self.walk_list(condition)?;
            }
            self.walk_list(&branch.body)?;
        }
        Ok(())
    }

    fn walk_for(&mut self, clause: &ForClauseCommand) -> Result<()> {
        let mut values = Vec::new();
        for word in clause.values.iter().flatten() {
            values.extend(self.expand_to_args(&word.value)?);
        }
        values.truncate(TURN_LIMIT.saturating_sub(self.loop_turns));
        self.loop_turns += values.len();
        if values.is_empty() {
            values.push(UNKNOWN.into());
        }
        for value in values {
            self.scope
                .variables
                .insert(clause.variable_name.clone(), value);
            self.walk_list(&clause.body.list)?;
        }
        Ok(())
    }

    /// What is between `[[` and `]]`.
    fn walk_test(&mut self, test: &ExtendedTestExpr) -> Result<()> {
        match test {
            ExtendedTestExpr::And(left, right) | ExtendedTestExpr::Or(left, right) => {
                self.walk_test(left)?;
                self.walk_test(right)?;
            }
            ExtendedTestExpr::Not(inner) | ExtendedTestExpr::Parenthesized(inner) => {
                self.walk_test(inner)?
            }
            ExtendedTestExpr::UnaryTest(_, word) => {
                self.expand_to_text(&word.value)?;
            }
            ExtendedTestExpr::BinaryTest(_, left, right) => {
                self.expand_to_text(&left.value)?;
                self.expand_to_text(&right.value)?;
            }
        }
        Ok(())
    }

    fn walk_simple(
        &mut self,
        command: &SimpleCommand,
        mut stdin: Option<String>,
    ) -> Result<Option<String>> {
        let mut words = Vec::new();
        let mut assigned = Vec::new();
        let name = command.word_or_name.clone().map(Item::Word);
        let prefix = command.prefix.iter().flat_map(|prefix| &prefix.0);
        let suffix = command.suffix.iter().flat_map(|suffix| &suffix.0);
        for item in prefix.chain(&name).chain(suffix) {
            match item {
                Item::Word(word) => words.extend(self.expand_to_args(&word.value)?),
                Item::IoRedirect(redirect) => {
                    if let Some(text) = self.walk_redirect(redirect)? {
                        stdin = Some(text);
                    }
                }
                Item::ProcessSubstitution(_, subshell) => {
                    self.walk_subshell(&subshell.list)?;
                    words.push(UNKNOWN.into());
                }
                Item::AssignmentWord(assignment, word) if words.is_empty() => {
                    let (AssignmentName::VariableName(name)
                    | AssignmentName::ArrayElementName(name, _)) = &assignment.name;
                    assigned.push((name.clone(), self.assigned_value(assignment, word)?));
                }
                // After the program's name it is an argument, as in `export a=b`.
                Item::AssignmentWord(_, word) => words.push(self.expand_to_text(&word.value)?),
            }
        }

        let Some((program, args)) = words.split_first() else {
            self.scope.variables.extend(assigned);
            return Ok(None);
        };
        self.follow_command(&words, stdin.as_deref())?;
        Ok(match program_name(program) {
            "echo" => Some(args.join(" ")),
            "cat" if args.is_empty() => stdin,
            _ => None,
        })
    }

    /// The value of an array, or of `+=`, is not worked out, but the commands in it are followed.
    fn assigned_value(&mut self, assignment: &Assignment, whole_word: &Word) -> Result<String> {
        match &assignment.value {
            AssignmentValue::Scalar(value) if !assignment.append => {
                self.expand_to_text(&value.value)
            }
            _ => {
                self.expand_to_text(&whole_word.value)?;
                Ok(UNKNOWN.into())
            }
        }
    }

    fn walk_redirects(&mut self, redirects: Option<&RedirectList>) -> Result<()> {
        if let Some(RedirectList(redirects)) = redirects {
            for redirect in redirects {
                self.walk_redirect(redirect)?;
            }
        }
        Ok(())
    }

    /// Gives the text of a here-document or a here-string.
    fn walk_redirect(&mut self, redirect: &IoRedirect) -> Result<Option<String>> {
        match redirect {
            IoRedirect::HereString(_, word) => Ok(Some(self.expand_to_text(&word.value)?)),
            IoRedirect::HereDocument(_, here) if here.requires_expansion => {
                Ok(Some(self.expand_document(&here.doc.value)?))
            }
            IoRedirect::HereDocument(_, here) => Ok(Some(here.doc.value.clone())),
            IoRedirect::File(_, kind, target) => {
                self.walk_file_redirect(kind, target)?;
                Ok(None)
            }
            IoRedirect::OutputAndError(word, _) => {
                let files = self.expand_to_args(&word.value)?;
                self.note_writes(&files);
                Ok(None)
            }
        }
    }

    fn walk_file_redirect(
        &mut self,
        kind: &IoFileRedirectKind,
        target: &IoFileRedirectTarget,
    ) -> Result<()> {
        use IoFileRedirectTarget::{Duplicate, Fd, Filename, ProcessSubstitution};
        let only_reads = matches!(
            kind,
            IoFileRedirectKind::Read | IoFileRedirectKind::DuplicateInput
        );
        match target {
            Fd(_) => {}
            ProcessSubstitution(_, subshell) => self.walk_subshell(&subshell.list)?,
            Filename(word) | Duplicate(word) if only_reads => {
                self.expand_to_text(&word.value)?;
            }
            Filename(word) => {
                let files = self.expand_to_args(&word.value)?;
                self.note_writes(&files);
            }
            Duplicate(word) => {
                // `>&2` and `>&-` name a descriptor, but `>&log` names a file.
                let mut files = self.expand_to_args(&word.value)?;
                files.retain(|name| !name.chars().all(|c| c.is_ascii_digit() || c == '-'));
                self.note_writes(&files);
            }
        }
        Ok(())
    }
}
