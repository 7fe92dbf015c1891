//! Results that are more than a value.

use crate::bindings::wit::{self, Body, Content};

/// A result with content blocks, or with the tokens and cost that it took.
///
/// The value is treated as if the tool had returned it alone, except that the model reads the blocks, when there are
/// any, in place of a structured value's JSON.
///
/// ```
/// # use toolcell_sdk::ToolOutput;
/// # let png = Vec::new();
/// let chart = ToolOutput::new().text("Sales by month:").image("image/png", png);
/// let sums = ToolOutput::of([3, 5, 8]).tokens(120).cost(0.002);
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
#[must_use]
pub struct ToolOutput<T = ()> {
    pub(crate) value: T,
    pub(crate) content: Vec<Content>,
    pub(crate) tokens: Option<u64>,
    pub(crate) cost: Option<f64>,
}

impl ToolOutput {
    /// A result with no value and no blocks yet.
    pub fn new() -> Self {
        Self::default()
    }
}

impl<T> ToolOutput<T> {
    /// A result with a value.
    pub fn of(value: T) -> Self {
        Self { value, content: Vec::new(), tokens: None, cost: None }
    }

    /// The value.
    pub fn value(&self) -> &T {
        &self.value
    }

    /// Adds text.
    pub fn text(self, text: impl Into<String>) -> Self {
        self.block(Content::Text(text.into()))
    }

    /// Adds an image of a type such as `image/png`.
    pub fn image(self, mime_type: &str, data: impl Into<Vec<u8>>) -> Self {
        self.block(Content::Image(wit::Media { mime_type: mime_type.into(), data: data.into() }))
    }

    /// Adds a sound of a type such as `audio/wav`.
    pub fn audio(self, mime_type: &str, data: impl Into<Vec<u8>>) -> Self {
        self.block(Content::Audio(wit::Media { mime_type: mime_type.into(), data: data.into() }))
    }

    /// Adds a whole text document.
    pub fn resource(self, uri: &str, mime_type: &str, text: impl Into<String>) -> Self {
        self.embed(uri, mime_type, Body::Text(text.into()))
    }

    /// Adds a whole binary document.
    pub fn blob(self, uri: &str, mime_type: &str, data: impl Into<Vec<u8>>) -> Self {
        self.embed(uri, mime_type, Body::Blob(data.into()))
    }

    /// Adds a pointer to a document.
    pub fn link(self, link: ResourceLink) -> Self {
        self.block(Content::Link(link.0))
    }

    /// Reports the model tokens that the tool itself used.
    pub fn tokens(self, tokens: u64) -> Self {
        Self { tokens: Some(tokens), ..self }
    }

    /// Reports what the call cost, in a currency that the tool and its operator agree on.
    pub fn cost(self, cost: f64) -> Self {
        Self { cost: Some(cost), ..self }
    }

    fn embed(self, uri: &str, mime_type: &str, body: Body) -> Self {
        self.block(Content::Embedded(wit::EmbeddedResource {
            uri: uri.into(),
            mime_type: Some(mime_type.into()),
            body,
        }))
    }

    fn block(mut self, block: Content) -> Self {
        self.content.push(block);
        self
    }
}

/// A pointer to a document, for [`ToolOutput::link`].
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct ResourceLink(wit::ResourceLink);

impl ResourceLink {
    /// A link with a name to show.
    pub fn new(uri: impl Into<String>, name: impl Into<String>) -> Self {
        Self(wit::ResourceLink { uri: uri.into(), name: name.into(), description: None, mime_type: None })
    }

    /// Says what the document holds.
    pub fn description(self, description: impl Into<String>) -> Self {
        Self(wit::ResourceLink { description: Some(description.into()), ..self.0 })
    }

    /// Gives the document's type, such as `text/csv`.
    pub fn mime_type(self, mime_type: impl Into<String>) -> Self {
        Self(wit::ResourceLink { mime_type: Some(mime_type.into()), ..self.0 })
    }
}
