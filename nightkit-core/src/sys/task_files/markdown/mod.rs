//! Tasks as Markdown checkboxes: a mission, a plan with headings, or the `tasks.md` of Spec Kit or
//! Kiro. `outline` finds the boxes, and this makes tasks of them.

mod directives;
mod outline;
mod own_ids;
mod places;

use std::path::Path;

use self::directives::{Directive, ProseLine};
use self::outline::Outline;
use super::parsed::Parsed;
use crate::base::text;
use crate::model::tasks::{Layout, Origin, Task};
use crate::{Error, Result};

const HEADING_LIMIT: usize = 200;
/// How many lines a doubt names.
const LINES_NAMED: usize = 5;

/// What becomes of a task's second `verify:`.
#[derive(Clone, Copy, PartialEq)]
pub enum Reader {
    /// It is refused, since the person meant it to be run.
    Strict,
    /// It is passed over, as one of the agent's notes.
    Lenient,
}

pub fn parse(path: &Path, text: &str, layout: &Layout, reader: Reader) -> Result<Parsed> {
    let text = &*text::with_plain_spaces(text);
    let outline = outline::read(path, text, layout.section.as_deref())?;
    let mut maker = TaskMaker {
        path,
        text,
        outline: &outline,
        reader,
        verify_in_prose: Vec::new(),
        after_in_prose: Vec::new(),
    };
    let tasks = if layout.by_heading {
        maker.tasks_by_heading()?
    } else {
        maker.tasks_by_box(outline.boxes.len())?
    };
    let doubts = maker.doubts();
    Ok(Parsed { tasks, doubts })
}

struct TaskMaker<'a> {
    path: &'a Path,
    text: &'a str,
    outline: &'a Outline<'a>,
    reader: Reader,
    /// The offsets of the lines that only begin like a directive.
    verify_in_prose: Vec<usize>,
    after_in_prose: Vec<usize>,
}

impl TaskMaker<'_> {
    /// One task for each of the first `count` boxes.
    fn tasks_by_box(&mut self, count: usize) -> Result<Vec<Task>> {
        (0..count).map(|index| self.task_of_box(index)).collect()
    }

    /// Makes each heading directly over boxes one task. A box above every heading stays a task of
    /// its own.
    fn tasks_by_heading(&mut self) -> Result<Vec<Task>> {
        let Outline { boxes, headings } = self.outline;
        let loose_boxes = boxes.iter().take_while(|it| it.heading.is_none());
        let mut tasks = self.tasks_by_box(loose_boxes.count())?;
        for (index, heading) in headings.iter().enumerate() {
            if !heading.boxes.is_empty() {
                tasks.push(self.task_of_heading(index)?);
            }
        }
        Ok(tasks)
    }

    fn task_of_box(&mut self, index: usize) -> Result<Task> {
        let checkbox = &self.outline.boxes[index];
        let heading = checkbox.heading.map(|index| &self.outline.headings[index]);
        let mut task = Task {
            own_id: own_ids::at_the_start_of(&checkbox.description),
            description: checkbox.description.clone(),
            ticked: checkbox.is_ticked,
            on_hold: checkbox.is_optional,
            subtasks: checkbox.nested,
            heading: heading.map(|heading| text::clip(&heading.title, HEADING_LIMIT).into()),
            origin: Origin::Markdown(places::of_box(self.outline, index, self.text.len())),
            ..Task::default()
        };
        self.read_directives(&mut task, &checkbox.directives)?;
        Ok(task)
    }

    /// A task with steps is ticked when they are, and must pass every `verify:` that they have.
    fn task_of_heading(&mut self, index: usize) -> Result<Task> {
        let heading = &self.outline.headings[index];
        let steps = &self.outline.boxes[heading.boxes.clone()];
        let mut task = Task {
            own_id: own_ids::at_the_start_of(&heading.title),
            description: heading.title.clone(),
            ticked: places::needed_steps(steps).iter().all(|it| it.is_ticked),
            on_hold: steps.iter().all(|step| step.is_optional),
            origin: Origin::Markdown(places::of_heading(self.outline, index)),
            ..Task::default()
        };
        self.read_directives(&mut task, &heading.directives)?;
        let mut commands = Vec::from_iter(task.verify.take());
        for step in steps {
            let words: Vec<&str> = step.description.split_whitespace().collect();
            task.steps.push(words.join(" ").replace("~~", ""));
            self.read_directives(&mut task, &step.directives)?;
            commands.extend(task.verify.take());
        }
        task.verify = join_commands(commands);
        Ok(task)
    }

    fn read_directives(&mut self, task: &mut Task, lines: &[ProseLine]) -> Result<()> {
        for line in lines {
            match directives::read(line.text) {
                Some(Directive::Verify(command)) if task.verify.is_none() => {
                    task.verify = Some(command);
                }
                Some(Directive::Verify(_)) if self.reader == Reader::Strict => {
                    let problem = "a task has one verify:; join the two commands with &&";
                    return Err(Error::input_at(self.path, self.text, line.offset, problem));
                }
                Some(Directive::After(ids)) => task.after.extend(ids),
                Some(Directive::VerifyInProse) => self.verify_in_prose.push(line.offset),
                Some(Directive::AfterInProse) => self.after_in_prose.push(line.offset),
                Some(Directive::Verify(_)) | None => {}
            }
        }
        Ok(())
    }

    fn doubts(&self) -> Vec<String> {
        let mut doubts = Vec::new();
        if let Some(lines) = self.lines_in_words(&self.verify_in_prose) {
            doubts.push(format!(
                "the verify: on {lines} is not one command in backticks, so it is only a note for \
                 the agent; to have it run, write verify: `COMMAND`"
            ));
        }
        if let Some(lines) = self.lines_in_words(&self.after_in_prose) {
            doubts.push(format!(
                "the \"After:\" on {lines} is a note for the agent, and nothing waits for it; to \
                 make a task wait, write only ids there, as in `after: 1, 2`"
            ));
        }
        doubts
    }

    /// `line 3`, or `lines 3, 8 and 2 more`.
    fn lines_in_words(&self, offsets: &[usize]) -> Option<String> {
        let mut numbers = Vec::new();
        for &offset in offsets.iter().take(LINES_NAMED) {
            numbers.push(text::line_number(self.text, offset).to_string());
        }
        let named = numbers.iter().map(String::as_str);
        let named = text::some_of(named, LINES_NAMED, offsets.len() as u64);
        match offsets.len() {
            0 => None,
            1 => Some(format!("line {named}")),
            _ => Some(format!("lines {named}")),
        }
    }
}

/// One command that passes when all of `commands` do.
fn join_commands(mut commands: Vec<String>) -> Option<String> {
    if commands.len() <= 1 {
        return commands.pop();
    }
    let subshells: Vec<String> = commands
        .iter()
        .map(|command| format!("({command})"))
        .collect();
    Some(subshells.join(" && "))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str, layout: &Layout) -> Vec<Task> {
        let parsed = parse(Path::new("M.md"), text, layout, Reader::Strict);
        parsed.unwrap().tasks
    }

    fn descriptions(tasks: &[Task]) -> Vec<&str> {
        tasks.iter().map(|task| task.description.trim()).collect()
    }

    #[test]
    fn only_a_box_with_words_at_the_start_of_an_item_is_a_task() {
        let text = "- [x] one\n  wrapped\n\n  detail\n- [ ]\n- \\[ ] escaped\n- plain [ ] late\n\
                    \n```\n- [ ] code\n```\n\n1. [~] two (verify: `make`)\n";
        let tasks = read(text, &Layout::default());
        assert_eq!(descriptions(&tasks), ["one wrapped", "two"]);
        assert!(tasks[0].ticked && !tasks[1].ticked);
        assert_eq!(tasks[1].verify.as_deref(), Some("make"));
    }

    #[test]
    fn a_box_counts_without_the_space_before_or_after_it() {
        let text = "- [ ] one\n-[ ] two\n  verify: `make`\n*[x] three\n- [ ]four\n- []byte is Go\n\
                    - [x](a-link)\n\n```\n-[ ] code\n```\n";
        let tasks = read(text, &Layout::default());
        assert_eq!(descriptions(&tasks), ["one", "two", "three", "four"]);
        assert_eq!(tasks[1].verify.as_deref(), Some("make"));
        assert!(tasks[2].ticked);
        let Origin::Markdown(place) = &tasks[1].origin else {
            panic!("it is from Markdown");
        };
        assert_eq!(&text[place.open_boxes[0].clone()], "[ ]");
    }

    #[test]
    fn a_section_ends_at_the_next_heading_that_is_no_deeper() {
        let text = "- [ ] a\n## Tonight\n- [ ] b\n### More\n- [ ] c\n## Later\n- [ ] d\n";
        let layout = Layout {
            section: Some("tonight".into()),
            ..Layout::default()
        };
        assert_eq!(descriptions(&read(text, &layout)), ["b", "c"]);
    }

    #[test]
    fn a_heading_takes_its_boxes_as_steps_with_all_their_checks() {
        let text = "- [ ] loose\n# Empty\n## Build\nverify: `a`\n\
                    - [x] one\n  verify: `b`\n- [ ] two\n  after: 1\n";
        let layout = Layout {
            by_heading: true,
            ..Layout::default()
        };
        let tasks = read(text, &layout);
        assert_eq!(descriptions(&tasks), ["loose", "Build"]);
        assert_eq!(tasks[1].steps, ["one", "two"]);
        assert_eq!(tasks[1].verify.as_deref(), Some("(a) && (b)"));
        assert_eq!(tasks[1].after, ["1".into()]);
        assert!(!tasks[1].ticked);
    }

    #[test]
    fn a_second_verify_is_refused_unless_the_agent_may_have_written_it() {
        let text = "- [ ] task\n  verify: `a`\n  verify: `b`\n";
        let read = |reader| parse(Path::new("M.md"), text, &Layout::default(), reader);
        assert!(read(Reader::Strict).is_err());
        let tasks = read(Reader::Lenient).unwrap().tasks;
        assert_eq!(tasks[0].verify.as_deref(), Some("a"));
    }

    #[test]
    fn a_star_makes_a_box_optional_with_those_under_it() {
        let text = "- [ ] 1. *a*\n  - [ ]* 1.1 b\n    - [ ] c\n  - [ ]\\* 1.2 d\n  - [ ] 1.3* e\n\
                    - [ ] * 2.1 f\n- [ ] *g*\n";
        let tasks = read(text, &Layout::default());
        let optional: Vec<bool> = tasks.iter().map(|task| task.on_hold).collect();
        assert_eq!(optional, [false, true, true, true, true, true, false]);
        assert_eq!(tasks[0].subtasks, 4);
    }
}
