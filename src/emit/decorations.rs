//! Decorations: those that the IR lists, and those that stand for an operation's flags.

use spirula_core::{Attribute, Flags, OpKind, Result};
use spirula_passes::vulkan::needs_no_contraction;
use spirula_spv::{self as spv, decoration, fp_fast_math_mode as fast_math};

use super::Emitter;
use super::validation::Subject;
use super::writer::{Id, Section};

/// `Fast` implies the others, so it needs every flag.
const FAST_MATH: &[(Flags, u32)] = &[
    (Flags::NNAN, fast_math::NotNaN),
    (Flags::NINF, fast_math::NotInf),
    (Flags::NSZ, fast_math::NSZ),
    (Flags::ARCP, fast_math::AllowRecip),
    (Flags::FAST, fast_math::Fast),
];

impl Emitter<'_> {
    #[inline]
    pub(super) fn decorate_listed(&mut self, id: Id, subject: Subject, attributes: Attribute) -> Result<()> {
        if attributes == Attribute::EMPTY {
            return Ok(());
        }
        let cx = self.cx;
        let (own, of_members) =
            (cx.get_items(attributes, "spv.decorations"), cx.get_items(attributes, "spv.member_decorations"));
        if own.is_empty() && of_members.is_empty() {
            return Ok(());
        }
        for &entry in own {
            let (words, has_ids) = self.listed_words(spv::Decorate, &[id], cx.items(entry))?;
            self.write(Section::Decorations, if has_ids { spv::DecorateId } else { spv::Decorate }, &words)?;
        }
        for &entry in of_members {
            self.write_listed(Section::Decorations, spv::MemberDecorate, &[id], cx.items(entry))?;
        }
        self.declarations.check_decorations(subject, own, of_members)
    }

    /// Writes a decoration whose operands need nothing.
    pub(super) fn decorate(&mut self, id: Id, decoration: u32, operands: &[u32]) -> Result<()> {
        self.enumerant(&decoration::ENUMERATION, decoration)?;
        let words: super::operands::Words = [id, decoration].iter().chain(operands).copied().collect();
        self.write(Section::Decorations, spv::Decorate, &words)
    }

    #[inline]
    pub(super) fn decorate_flags(&mut self, id: Id, kind: OpKind, flags: Flags, attributes: Attribute) -> Result<()> {
        let is_new = |cx, wanted| spv::find_decoration(cx, attributes, wanted).is_none();
        if self.target.is_vulkan() {
            let applies = needs_no_contraction(kind, flags) && is_new(self.cx, decoration::NoContraction);
            return if applies { self.decorate(id, decoration::NoContraction, &[]) } else { Ok(()) };
        }
        match kind {
            spv::FAdd | spv::FSub | spv::FMul | spv::FDiv | spv::FRem | spv::FMod => {
                let is_strict = !flags.contains(Flags::CONTRACT);
                self.function.summary.forbids_contraction |=
                    is_strict && matches!(kind, spv::FAdd | spv::FSub | spv::FMul);
                let mode = FAST_MATH.iter().filter(|row| flags.contains(row.0)).fold(0, |mask, row| mask | row.1);
                if mode != 0 && is_new(self.cx, decoration::FPFastMathMode) {
                    self.decorate(id, decoration::FPFastMathMode, &[mode])?;
                }
            }
            spv::IAdd | spv::ISub | spv::IMul | spv::ShiftLeftLogical
                if !flags.is_empty() && self.function.has_wrap_decorations =>
            {
                for (flag, promise) in
                    [(Flags::NSW, decoration::NoSignedWrap), (Flags::NUW, decoration::NoUnsignedWrap)]
                {
                    if flags.contains(flag) && is_new(self.cx, promise) {
                        self.decorate(id, promise, &[])?;
                    }
                }
            }
            _ => {}
        }
        Ok(())
    }
}
