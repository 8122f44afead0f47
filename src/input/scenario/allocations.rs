//! A scenario's changes to the Fair Scheduler's allocation file.

use crate::model::{Element, Error, Place, Result};

const TOP_TAGS: [&str; 8] = [
    "queueMaxResourcesDefault",
    "queueMaxAppsDefault",
    "queueMaxAMShareDefault",
    "userMaxAppsDefault",
    "defaultQueueSchedulingPolicy",
    "defaultMinSharePreemptionTimeout",
    "defaultFairSharePreemptionTimeout",
    "defaultFairSharePreemptionThreshold",
];

/// Puts an element at a path like `root.etl.weight` or `queueMaxAppsDefault`, in place of any that is there.
pub fn set_element(top: &mut Element, path: &str, text: &str, place: &Place) -> Result<()> {
    let (parent, tag, known) = match path.rsplit_once('.') {
        Some((queue, tag)) => (find_queue(top, queue, place)?, tag, &Element::QUEUE_TAGS[..]),
        None => (top, path, &TOP_TAGS[..]),
    };
    if !known.contains(&tag) {
        return Err(
            Error::new(format!("`allocations` cannot set `{path}`")).expecting(tag, known.iter().copied())
        );
    }
    parent.children.retain(|child| child.tag.replace("Mode", "Policy") != tag);
    parent.children.push(Element::new(tag, text, place));
    Ok(())
}

fn queue_name(element: &Element) -> Option<&str> {
    element.attribute("name").filter(|_| element.is_queue()).map(str::trim)
}

fn find_queue<'a>(top: &'a mut Element, path: &str, place: &Place) -> Result<&'a mut Element> {
    // A file need not spell out `root`, but its settings need an element to go in.
    if !top.children.iter().any(|child| queue_name(child) == Some("root")) {
        let children = top.children.extract_if(.., |child| child.is_queue()).collect();
        top.children.push(Element::queue("root", children, place));
    }
    let below_root = path.split('.').skip(usize::from(path.split('.').next() == Some("root")));
    std::iter::once("root").chain(below_root).try_fold(top, |parent, name| {
        match parent.children.iter().rposition(|child| queue_name(child) == Some(name)) {
            Some(index) => Ok(&mut parent.children[index]),
            None => Err(Error::new(format!("`allocations` names the queue `{path}`, which is not declared"))
                .expecting(name, parent.children.iter().filter_map(queue_name))),
        }
    })
}
