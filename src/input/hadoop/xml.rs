//! XML text as a tree of [`Element`]s that know their lines, with its entities and includes in place.

use std::path::{Path, PathBuf};

use roxmltree::{Document, Node, ParsingOptions};

use crate::input::text;
use crate::model::{Element, Error, Place, Result, limits};

pub const XINCLUDE: &str = "http://www.w3.org/2001/XInclude";
/// The parser follows at most so many references for each one in the document.
const NESTED_REFERENCES: usize = 256;

/// The top element of a document, and the files that it includes.
pub fn parse(text: &str, path: &Path, file: &Place) -> Result<(Element, Vec<PathBuf>)> {
    let mut spent = Spent::default();
    Ok((document(text, path, file, 0, &mut spent)?, spent.included))
}

/// What a document and its includes have come to so far. They are held to the limits together.
#[derive(Default)]
struct Spent {
    included: Vec<PathBuf>,
    bytes: usize,
    entity_bytes: usize,
    nodes: u32,
}

fn document(text: &str, path: &Path, file: &Place, depth: usize, spent: &mut Spent) -> Result<Element> {
    spent.bytes += text.len();
    spent.entity_bytes =
        spent.entity_bytes.saturating_add(most_from_entities(text).map_err(|it| it.at(file))?);
    for (bytes, limit, what) in [
        (spent.bytes, limits::DOCUMENT_BYTES, "the included files are longer than"),
        (spent.entity_bytes, limits::ENTITY_BYTES, "the entities may expand past"),
    ] {
        if bytes > limit {
            return Err(Error::limit(format!("{what} the limit of {} MiB", limit >> 20)).at(file));
        }
    }
    let nodes_limit = limits::XML_NODES.saturating_sub(spent.nodes);
    let options = ParsingOptions { allow_dtd: true, nodes_limit, entity_resolver: None };
    let document =
        Document::parse_with_options(text, options).map_err(|error| malformed(&error, text, file))?;
    spent.nodes += document.descendants().len() as u32;
    let top = document.root_element();
    let may_include = top.tag_name().name() != "allocations";
    Walk { text, path, file, may_include, spent, offset: 0, line: 1 }.element(top, depth)
}

/// A bound on the bytes that entities add. The parser bounds their depth, but not their size.
fn most_from_entities(text: &str) -> Result<usize> {
    let (mut longest, mut nested) = (0, 1);
    for (index, (at, _)) in text.match_indices("<!ENTITY").enumerate() {
        if index >= limits::XML_PARTS {
            return Err(Error::limit(format!("there are more than {} entities", limits::XML_PARTS)));
        }
        let mut quoted = text[at..].trim_start_matches(|c| c != '"' && c != '\'').chars();
        let value = quoted.next().and_then(|quote| quoted.as_str().split(quote).next()).unwrap_or("");
        longest = longest.max(value.len());
        nested = if value.contains('&') { NESTED_REFERENCES } else { nested };
        if longest > limits::ENTITY_BYTES {
            break;
        }
    }
    Ok((longest * nested).saturating_mul(text.matches('&').count()))
}

fn malformed(error: &roxmltree::Error, text: &str, file: &Place) -> Error {
    use roxmltree::Error::{NoRootNode, NodesLimitReached, UnclosedRootNode, UnexpectedEndOfStream};
    let (cause, line, column) = match error {
        NodesLimitReached => {
            let cause = format!("there are more than {} elements, texts and comments", limits::XML_NODES);
            return Error::limit(cause).at(file);
        }
        NoRootNode | UnclosedRootNode | UnexpectedEndOfStream => {
            ("the XML ends before its elements are closed".to_owned(), text.lines().count(), 0)
        }
        _ => (format!("malformed XML: {error}"), error.pos().row as usize, error.pos().col),
    };
    let written = text.lines().nth(line.saturating_sub(1)).unwrap_or("");
    let placed = Error::new(cause).at_line(&file.position(line as u64, column.into()), written, 1);
    match error {
        roxmltree::Error::UnknownEntityReference(..) => {
            placed.help("an entity's text must be in this file; for another file, use <xi:include>")
        }
        _ => placed,
    }
}

/// Meets elements in the order of the text, so that each line is counted once.
struct Walk<'a> {
    text: &'a str,
    path: &'a Path,
    file: &'a Place,
    may_include: bool,
    spent: &'a mut Spent,
    offset: usize,
    line: u64,
}

impl Walk<'_> {
    fn place(&mut self, node: Node<'_, '_>) -> Place {
        // An element of an entity starts in the declaration, further up.
        let start = node.range().start.max(self.offset);
        self.line += memchr::memchr_iter(b'\n', &self.text.as_bytes()[self.offset..start]).count() as u64;
        self.offset = start;
        self.file.line(self.line)
    }

    fn element(&mut self, node: Node<'_, '_>, depth: usize) -> Result<Element> {
        let place = self.place(node);
        if depth > limits::DOCUMENT_NESTING {
            let cause =
                format!("elements and includes are nested more than {} deep", limits::DOCUMENT_NESTING);
            return Err(Error::limit(cause).at(&place));
        }
        let mut element = Element {
            tag: node.tag_name().name().to_owned(),
            attributes: node.attributes().map(|pair| (pair.name().into(), pair.value().into())).collect(),
            place,
            ..Element::default()
        };
        self.fill(&mut element, node, depth + 1).map(|()| element)
    }

    /// Gives `element` what is inside `node`.
    fn fill(&mut self, element: &mut Element, node: Node<'_, '_>, depth: usize) -> Result<()> {
        for child in node.children() {
            if child.has_tag_name((XINCLUDE, "include")) && depth <= limits::DOCUMENT_NESTING {
                let place = self.place(child);
                self.include(element, child, depth).map_err(|error| error.at(&place))?;
            } else if child.is_element() {
                element.children.push(self.element(child, depth)?);
            } else if child.is_text() {
                element.text.extend(child.text());
            }
            element.has_comment |= child.is_comment();
        }
        Ok(())
    }

    fn include(&mut self, element: &mut Element, node: Node<'_, '_>, depth: usize) -> Result<()> {
        let href = node.attribute("href").ok_or_else(|| Error::new("this include has no `href`"))?;
        // One letter before a colon is a drive.
        let is_url =
            href.split_once(':').is_some_and(|(scheme, _)| scheme.len() > 1 && !scheme.contains('/'));
        if !self.may_include {
            return Err(Error::new("XInclude is followed in property files, and not in an allocation file")
                .help(format!("put the contents of `{href}` in its place")));
        } else if is_url {
            return Err(Error::new(format!("`{href}` is a URL, and only local files are included"))
                .help("save the file beside this one, and include it by its name"));
        }
        let path = self.path.with_file_name("").join(href);
        if !text::is_rereadable(&path) {
            let fallback = node.children().find(|child| child.has_tag_name((XINCLUDE, "fallback")));
            let missing = || Error::new(format!("there is no file {} to include", path.display()));
            return self.fill(element, fallback.ok_or_else(missing)?, depth + 1);
        }
        if self.spent.included.len() >= limits::XML_PARTS {
            return Err(Error::limit(format!("there are more than {} includes", limits::XML_PARTS)));
        }
        self.spent.included.push(path.clone());
        let (text, file) = text::read_document(&path)?;
        element.children.push(document(&text, &path, &file, depth + 1, self.spent)?);
        Ok(())
    }
}
