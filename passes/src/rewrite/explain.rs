//! The notes that tell which rules led to a form.

use std::sync::PoisonError;

use spirula_core::{Context, Flags, OpKind, Place, Type, Value};

use super::engine::{Engine, Operand};
use super::fold::{float_value, uniform};
use super::form::{Form, Step};
use crate::note::{Note, NoteKind};

/// An expression's text is cut short after this many characters: what it shares would be printed again and again.
const LONGEST: usize = 300;

impl Engine<'_> {
    /// Tells how the expression `old` became `form`, and counts the rules.
    pub(crate) fn explain(&self, place: Option<Place>, old: &[Step], old_cost: Option<u64>, form: &Form) -> Note {
        let mut counts = self.counts.lock().unwrap_or_else(PoisonError::into_inner);
        form.rules.iter().for_each(|rule| *counts.entry(rule.clone()).or_default() += 1);
        let names = step_texts(self.cx, old, &[]);
        let message = format!(
            "{}\n  from: {}  ({})\n  to:   {}  (cost {})",
            if form.rules.is_empty() {
                "shared a repeated part".into()
            } else {
                format!("by {}", form.rules.join(", "))
            },
            names.last().map_or("", String::as_str),
            old_cost.map_or_else(|| "not on this target".into(), |cost| format!("cost {cost}")),
            step_texts(self.cx, &form.steps, &names).last().map_or("", String::as_str),
            form.cost,
        );
        Note::new(NoteKind::Explanation, place, format!("rewritten {message}"))
    }

    /// The same for a result of [`Engine::cheapest_form`].
    pub(crate) fn explanation(
        &self,
        place: Option<Place>,
        kind: OpKind,
        ty: Type,
        operands: &[Operand],
        form: &Form,
    ) -> Note {
        let step = |(index, operand): (u32, &Operand)| {
            operand.constant.map_or(Step::Input { index, ty: operand.ty }, Step::Constant)
        };
        let mut old: Vec<Step> = (0..).zip(operands).map(step).collect();
        old.push(Step::Op { kind, flags: Flags::empty(), ty, operands: (0..operands.len() as u32).collect() });
        let types: Vec<Type> = operands.iter().map(|operand| operand.ty).collect();
        self.explain(place, &old, self.cost(kind, ty, &types).map(u64::from), form)
    }

    /// Notes how often each rule was explained.
    pub(crate) fn finish(&self) {
        let counts = self.counts.lock().unwrap_or_else(PoisonError::into_inner);
        if !counts.is_empty() {
            let lines: String = counts.iter().map(|(rule, count)| format!("\n{count:>8}  {rule}")).collect();
            self.session.note(Note::new(NoteKind::Explanation, None, format!("rewrites by rule:{lines}")));
        }
    }
}

/// Each step as a rule would spell it. Inputs take their text from `inputs`, or else are lettered.
pub(crate) fn step_texts(cx: &Context, steps: &[Step], inputs: &[String]) -> Vec<String> {
    let (mut texts, mut letters): (Vec<String>, u32) = (Vec::new(), 0);
    for step in steps {
        let operands: String = step.operands().iter().map(|&operand| format!(" {}", texts[operand as usize])).collect();
        let mut text = match *step {
            Step::Input { index, ty } => inputs.get(index as usize).cloned().unwrap_or_else(|| {
                letters += 1;
                let letter = ('a'..='z').nth(letters as usize - 1).map_or_else(|| format!("v{letters}"), String::from);
                format!("{letter}:{}", cx.display_type(ty))
            }),
            Step::Constant(value) => constant_text(cx, value),
            Step::Op { kind, flags, .. } => format!("({}{operands})", op_text(cx, kind, flags)),
            Step::Offered { kind, .. } => format!("(expanded {}{operands})", cx.info(kind).name()),
        };
        if let Some((end, _)) = text.char_indices().nth(LONGEST) {
            text.replace_range(end.., "…");
        }
        texts.push(text);
    }
    texts
}

pub(crate) fn op_text(cx: &Context, kind: OpKind, flags: Flags) -> String {
    flags.keywords().fold(cx.info(kind).name().to_owned(), |text, keyword| format!("{text} :{keyword}"))
}

pub(crate) fn constant_text(cx: &Context, value: Value) -> String {
    let number = || {
        let scalar = uniform(cx, value)?;
        let (ty, bits) = (cx.constant(scalar)?.ty, cx.bits(scalar)?);
        Some(match float_value(cx, ty, bits) {
            Some(number) if ty == Type::F64 => format!("{number:?}"),
            Some(number) => format!("{:?}", number as f32),
            None if ty == Type::BOOL => (bits != 0).to_string(),
            _ => cx.signed_bits(scalar)?.to_string(),
        })
    };
    number().unwrap_or_else(|| cx.display_constant(value))
}
