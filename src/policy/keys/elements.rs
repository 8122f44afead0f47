//! The parts of an allocation file that its reader never looks at: attributes, and what is inside a value or a rule.

use crate::model::{Catalog, Element, suggestion};

/// Elements that do nothing until the reservation system is on, which is then reported.
pub const RESERVATION_TAGS: [&str; 6] = [
    "reservation-agent",
    "reservation-policy",
    "reservation-planner",
    "aclSubmitReservations",
    "aclListReservations",
    "aclAdministerReservations",
];

/// Tells the user of each such part that YARN ignores.
pub fn review_elements(element: &Element, catalog: &Catalog) {
    let attributes: &[&str] = match element.tag.as_str() {
        _ if element.is_queue() => &["name", "type"],
        "user" => &["name"],
        "rule" => &["name", "create", "queue"],
        _ => &[],
    };
    let note = |about: &Element, what: String, meant: Option<&str>| {
        let hint = meant.map(|meant| format!(" (did you mean `{meant}`?)")).unwrap_or_default();
        catalog.note_at(&about.place, &format!("YARN ignores {what} here{hint}"));
    };
    // The top element may name a schema.
    for (name, value) in element.attributes.iter().filter(|_| element.tag != "allocations") {
        if !attributes.contains(&name.as_str()) {
            note(element, format!("the attribute `{name}`"), suggestion(name, attributes.iter().copied()));
        } else if name == "type" && !["parent", "leaf", ""].contains(&value.as_str()) {
            note(element, format!("the type `{value}`"), suggestion(value, ["parent"]));
        }
    }
    let is_read_whole = element.is_queue() || ["allocations", "user"].contains(&element.tag.as_str());
    let holds_rules = ["queuePlacementPolicy", "rule"].contains(&element.tag.as_str());
    for child in &element.children {
        if is_read_whole || holds_rules && child.tag == "rule" {
            review_elements(child, catalog);
        } else if holds_rules || Element::QUEUE_TAGS.contains(&element.tag.as_str()) {
            note(child, format!("<{}>", child.tag), suggestion(&child.tag, holds_rules.then_some("rule")));
        }
    }
}
