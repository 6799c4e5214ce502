//! What the rules made of one expression, as data.

/// What became of an expression at which a rule matched.
///
/// With [`Rewriting::record`](crate::rewrite::Rewriting::record) set, each is the [`decision`](crate::Note::decision)
/// of a note, which also has its place.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Decision {
    /// The function that holds the expression.
    pub function: String,
    /// The expression, as a rule would spell it.
    pub before: String,
    /// Its cost; `None` if it is illegal.
    pub old_cost: Option<u64>,
    /// The form that took its place; `None` if it stays as it is.
    pub after: Option<String>,
    /// The cost of that form.
    pub new_cost: Option<u64>,
    /// The rules that led to that form, in order.
    pub applied: Vec<String>,
    /// The rules that offered a form, whether or not it was chosen.
    pub offered: Vec<String>,
    /// The e-graph in the language of Graphviz, if [`Rewriting::draw`](crate::rewrite::Rewriting::draw) is set.
    pub graph: Option<String>,
}
