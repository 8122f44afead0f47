//! Hadoop's configuration files, read but not interpreted.

mod variables;
mod xml;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use serde::Deserialize;

use super::{json, text};
use crate::model::{Catalog, Configuration, Defaults, Element, Place, Property, Result};

/// It holds no scheduler settings, but values in the others may refer to it.
const CORE_SITE: &str = "core-site.xml";
const PROPERTY_FILES: [&str; 4] =
    ["yarn-site.xml", "resource-types.xml", "capacity-scheduler.xml", "sls-runner.xml"];
const ALLOCATION_FILE: &str = "fair-scheduler.xml";
const ALLOCATION_FILE_KEY: &str = "yarn.scheduler.fair.allocation.file";

/// Reads configuration folders and files, later over earlier, and registers their resource types.
pub fn load(paths: &[PathBuf], catalog: &Catalog) -> Result<Configuration> {
    Loader::read(paths, catalog)?.finish()
}

/// The files that [`load`] may read for `path`, with those that they include last.
pub(crate) fn files(path: &Path) -> Vec<PathBuf> {
    let mut files = path.read_dir().map_or(vec![path.to_owned()], |entries| {
        let paths = entries.flatten().map(|entry| entry.path());
        paths.filter(|path| path.extension().is_some_and(|end| end == "xml")).sorted().collect()
    });
    // A pipe is left unread. What is wrong with a file is said when it is loaded.
    let includes = |file: &PathBuf| {
        file.is_file() && text::read_to_string(file).is_ok_and(|text| text.contains(xml::XINCLUDE))
    };
    if files.iter().any(includes)
        && let Ok(loader) = Loader::read(&[path.to_owned()], &Catalog::default())
    {
        files = files.into_iter().chain(loader.included).unique().collect();
    }
    files
}

/// A configuration whose variables are not yet expanded, so that what is laid over it still counts.
pub(crate) struct Loader<'a> {
    pub configuration: Configuration,
    finals: BTreeSet<String>,
    included: Vec<PathBuf>,
    catalog: &'a Catalog,
}

/// The ResourceManager's `scheduler-conf` response.
#[derive(Deserialize)]
struct Response {
    property: Vec<ResponseProperty>,
}

#[derive(Deserialize)]
struct ResponseProperty {
    name: String,
    value: Option<String>,
}

impl<'a> Loader<'a> {
    /// Reads folders and files, later over earlier.
    pub fn read(paths: &[PathBuf], catalog: &'a Catalog) -> Result<Self> {
        let configuration = Configuration { defaults: Defaults::Yarn, ..Configuration::default() };
        let mut loader = Self { configuration, finals: BTreeSet::new(), included: Vec::new(), catalog };
        for path in paths {
            if path.is_dir() { loader.read_folder(path)? } else { loader.read_file(path)? }
        }
        Ok(loader)
    }

    fn read_folder(&mut self, folder: &Path) -> Result<()> {
        let present = |name: &str| Some(folder.join(name)).filter(|path| path.is_file());
        let property_files: Vec<_> = PROPERTY_FILES.into_iter().filter_map(present).collect();
        present(CORE_SITE).iter().chain(&property_files).try_for_each(|path| self.read_file(path))?;

        // The setting holds a path on the real cluster, so only its last part means anything here.
        let properties = &self.configuration.properties;
        let named =
            properties.get(ALLOCATION_FILE_KEY).map(|set| variables::expand(&set.value, properties, &mut 0));
        let name = named.as_deref().and_then(|path| path.trim().rsplit(['/', '\\']).next());
        match name.and_then(present).or_else(|| present(ALLOCATION_FILE)) {
            Some(path) => self.read_file(&path),
            None if property_files.is_empty() => Err(Place::file(folder)
                .error("this folder has no YARN configuration")
                .help(format!("expected any of: {}, {ALLOCATION_FILE}", PROPERTY_FILES.join(", ")))),
            None => {
                if let Some(name) = name {
                    self.catalog.note(format!("the allocation file `{name}` is not in {}", folder.display()));
                }
                Ok(())
            }
        }
    }

    fn read_file(&mut self, path: &Path) -> Result<()> {
        let (text, file) = &text::read_document(path)?;
        match text.trim_start().as_bytes().first() {
            Some(b'<') => {
                let (top, included) = xml::parse(text, path, file)?;
                self.included.extend(included);
                self.read_xml(top)
            }
            Some(b'{') => {
                let response: Response = json::parse(text, file)
                    .map_err(|error| error.about("not a `scheduler-conf` response"))?;
                for ResponseProperty { name, value } in response.property {
                    self.set(&name, &value.unwrap_or_default(), file);
                }
                Ok(())
            }
            Some(_) => {
                Err(file.error("a Hadoop configuration is XML, or the JSON of a `scheduler-conf` response"))
            }
            None => Err(file.error("the file is empty")),
        }
    }

    fn read_xml(&mut self, top: Element) -> Result<()> {
        match top.tag.as_str() {
            "configuration" => self.read_properties(&top),
            "allocations" => {
                let file = top.place.file.clone();
                if let Some(earlier) = self.configuration.allocations.replace(top) {
                    self.catalog.note(format!("the allocation file {file} replaces {}", earlier.place.file));
                }
            }
            tag => {
                let error = top.place.error(format!("a Hadoop configuration cannot start with <{tag}>"));
                return Err(error.expecting(tag, ["configuration", "allocations"]));
            }
        }
        Ok(())
    }

    fn read_properties(&mut self, parent: &Element) {
        for element in &parent.children {
            let child = |tag| element.children.iter().rfind(|child| child.tag == tag);
            let field = |tag| child(tag).map(|child| child.text.as_str()).or(element.attribute(tag));
            match (element.tag.as_str(), field("name")) {
                ("property", Some(name)) => {
                    let place = &child("value").unwrap_or(element).place;
                    self.set(name, field("value").unwrap_or_default(), place);
                    if field("final") == Some("true") {
                        self.finals.insert(name.trim().to_owned());
                    }
                }
                _ => self.read_properties(element),
            }
        }
    }

    /// As in Hadoop, an empty value sets nothing.
    fn set(&mut self, name: &str, value: &str, place: &Place) {
        let name = name.trim();
        if !value.is_empty() && !self.finals.contains(name) {
            let property = Property { value: value.to_owned(), place: place.clone() };
            self.configuration.properties.insert(name.to_owned(), property);
        }
    }

    /// Expands variables and registers the declared resource types, whose order breaks ties in DRF.
    pub fn finish(mut self) -> Result<Configuration> {
        variables::expand_all(&mut self.configuration.properties)?;
        if let Some(types) = self.configuration.properties.get("yarn.resource-types") {
            for name in types.value.split(',').map(str::trim).filter(|name| !name.is_empty()) {
                self.catalog.resource_type(name).map_err(|error| error.at(&types.place))?;
            }
        }
        Ok(self.configuration)
    }
}
