//! XML text as a tree of [`Element`]s that know their lines.

use roxmltree::{Document, Node, ParsingOptions};

use crate::model::{Element, Error, Place, Result, limits};

const XINCLUDE: &str = "http://www.w3.org/2001/XInclude";

/// The top element of a document.
pub fn parse(text: &str, file: &Place) -> Result<Element> {
    // Entities can pull in other files, or swell a small file into a huge one.
    let options = ParsingOptions { allow_dtd: !text.contains("<!ENTITY"), ..Default::default() };
    let document =
        Document::parse_with_options(text, options).map_err(|error| malformed(&error, text, file))?;
    Walk { text, file, offset: 0, line: 1 }.element(document.root_element(), 0)
}

fn malformed(error: &roxmltree::Error, text: &str, file: &Place) -> Error {
    use roxmltree::Error::{DtdDetected, NoRootNode, UnclosedRootNode, UnexpectedEndOfStream};
    let (cause, line, column) = match error {
        DtdDetected => {
            return file.error("XML entities are not expanded").help("write their text in their place");
        }
        NoRootNode | UnclosedRootNode | UnexpectedEndOfStream => {
            ("the XML ends before its elements are closed".to_owned(), text.lines().count(), 0)
        }
        _ => (format!("malformed XML: {error}"), error.pos().row as usize, error.pos().col),
    };
    let written = text.lines().nth(line.saturating_sub(1)).unwrap_or("");
    Error::new(cause).at_line(&file.position(line as u64, column.into()), written, 1)
}

/// Meets elements in the order of the text, so that each line is counted once.
struct Walk<'a> {
    text: &'a str,
    file: &'a Place,
    offset: usize,
    line: u64,
}

impl Walk<'_> {
    fn element(&mut self, node: Node<'_, '_>, depth: usize) -> Result<Element> {
        let start = node.range().start;
        self.line += memchr::memchr_iter(b'\n', &self.text.as_bytes()[self.offset..start]).count() as u64;
        self.offset = start;
        let place = self.file.line(self.line);
        if depth > limits::NESTING {
            return Err(
                Error::limit(format!("elements are nested more than {} deep", limits::NESTING)).at(&place)
            );
        }
        if node.tag_name().namespace() == Some(XINCLUDE) {
            let included = node.attribute("href").unwrap_or("the other file");
            return Err(place
                .error("XInclude is not followed")
                .help(format!("put the contents of `{included}` in its place")));
        }
        let mut element = Element {
            tag: node.tag_name().name().to_owned(),
            attributes: node.attributes().map(|pair| (pair.name().into(), pair.value().into())).collect(),
            place,
            ..Element::default()
        };
        for child in node.children() {
            if child.is_element() {
                element.children.push(self.element(child, depth + 1)?);
            } else if child.is_text() {
                element.text.extend(child.text());
            }
        }
        Ok(element)
    }
}
