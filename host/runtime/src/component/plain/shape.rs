//! The WIT types that JSON can carry.

use std::fmt;

use toolcell_core::names::snake_case;
use wasmtime::component::Type;
use wasmtime::component::types::ComponentFunc;

/// Types share subtrees, so a small component can describe a vast one.
const MAX_NODES: usize = 5_000;

/// Why a function cannot be a tool.
#[derive(Debug, thiserror::Error)]
pub(in crate::component) enum Unsupported {
    #[error("it is not exported")]
    NotExported,
    #[error("it belongs to a resource, which JSON cannot carry")]
    Method,
    #[error("JSON cannot carry a resource")]
    Resource,
    #[error("JSON cannot carry one of its types, such as a stream or a future")]
    OtherType,
    #[error("its types have more than {MAX_NODES} parts")]
    TooManyParts,
    #[error(transparent)]
    Schema(#[from] crate::schemas::UnusableSchema),
}

pub(super) enum Shape {
    Bool,
    Integer(Integer),
    F32,
    F64,
    Char,
    String,
    Bytes,
    List(Box<Shape>),
    Tuple(Vec<Shape>),
    Record(Vec<Field>),
    Option(Box<Shape>),
    Enum(Vec<String>),
    Flags(Vec<String>),
    Variant(Vec<(String, Option<Shape>)>),
    Result { ok: Option<Box<Shape>>, err: Option<Box<Shape>> },
}

#[derive(Clone, Copy)]
pub(super) struct Integer {
    pub(super) signed: bool,
    pub(super) bits: u32,
}

impl Integer {
    pub(super) fn min(self) -> i64 {
        if self.signed { i64::MIN >> (64 - self.bits) } else { 0 }
    }

    pub(super) fn max(self) -> u64 {
        u64::MAX >> (64 - self.bits + u32::from(self.signed))
    }
}

/// A record's field or a function's parameter.
pub(super) struct Field {
    pub(super) wit_name: String,
    pub(super) key: String,
    pub(super) shape: Shape,
}

pub(super) struct Signature {
    pub(super) parameters: Vec<Field>,
    pub(super) result: Option<Shape>,
}

impl Signature {
    pub(super) fn of(function: &ComponentFunc) -> Result<Self, Unsupported> {
        let mut reader = Reader { nodes: 0 };
        let parameters = reader.fields(function.params())?;
        Ok(Self { parameters, result: reader.payload(function.results().next())? })
    }

    /// The type of a successful call's value, if it has one.
    pub(super) fn success(&self) -> Option<&Shape> {
        match &self.result {
            Some(Shape::Result { ok, .. }) => ok.as_deref(),
            other => other.as_ref(),
        }
    }
}

struct Reader {
    nodes: usize,
}

impl Reader {
    fn shape(&mut self, ty: &Type) -> Result<Shape, Unsupported> {
        self.nodes += 1;
        if self.nodes > MAX_NODES {
            return Err(Unsupported::TooManyParts);
        }
        let integer = |signed, bits| Shape::Integer(Integer { signed, bits });
        Ok(match ty {
            Type::Bool => Shape::Bool,
            Type::S8 => integer(true, 8),
            Type::S16 => integer(true, 16),
            Type::S32 => integer(true, 32),
            Type::S64 => integer(true, 64),
            Type::U8 => integer(false, 8),
            Type::U16 => integer(false, 16),
            Type::U32 => integer(false, 32),
            Type::U64 => integer(false, 64),
            Type::Float32 => Shape::F32,
            Type::Float64 => Shape::F64,
            Type::Char => Shape::Char,
            Type::String => Shape::String,
            Type::List(list) if list.ty() == Type::U8 => Shape::Bytes,
            Type::List(list) => Shape::List(Box::new(self.shape(&list.ty())?)),
            Type::Tuple(tuple) => Shape::Tuple(tuple.types().map(|ty| self.shape(&ty)).collect::<Result<_, _>>()?),
            Type::Record(record) => Shape::Record(self.fields(record.fields().map(|field| (field.name, field.ty)))?),
            Type::Option(option) => Shape::Option(Box::new(self.shape(&option.ty())?)),
            Type::Enum(cases) => Shape::Enum(self.names(cases.names())),
            Type::Flags(flags) => Shape::Flags(self.names(flags.names())),
            Type::Variant(variant) => {
                self.nodes += variant.cases().len();
                let cases = variant.cases().map(|case| Ok((case.name.to_owned(), self.payload(case.ty)?)));
                Shape::Variant(cases.collect::<Result<_, Unsupported>>()?)
            }
            Type::Result(result) => Shape::Result {
                ok: self.payload(result.ok())?.map(Box::new),
                err: self.payload(result.err())?.map(Box::new),
            },
            Type::Own(_) | Type::Borrow(_) => return Err(Unsupported::Resource),
            _ => return Err(Unsupported::OtherType),
        })
    }

    fn names<'a>(&mut self, names: impl ExactSizeIterator<Item = &'a str>) -> Vec<String> {
        self.nodes += names.len() / 8;
        names.map(str::to_owned).collect()
    }

    fn payload(&mut self, ty: Option<Type>) -> Result<Option<Shape>, Unsupported> {
        ty.map(|ty| self.shape(&ty)).transpose()
    }

    fn fields<'a>(&mut self, fields: impl Iterator<Item = (&'a str, Type)>) -> Result<Vec<Field>, Unsupported> {
        fields
            .map(|(name, ty)| Ok(Field { wit_name: name.to_owned(), key: snake_case(name), shape: self.shape(&ty)? }))
            .collect()
    }
}

/// A short form for a model to read. The schema has the details.
impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bool => f.write_str("bool"),
            Self::Integer(Integer { signed, bits }) => write!(f, "{}{bits}", if *signed { 's' } else { 'u' }),
            Self::F32 => f.write_str("f32"),
            Self::F64 => f.write_str("f64"),
            Self::Char => f.write_str("char"),
            Self::String => f.write_str("string"),
            Self::Bytes => f.write_str("list<u8>"),
            Self::List(item) => write!(f, "list<{item}>"),
            Self::Option(inner) => write!(f, "option<{inner}>"),
            Self::Tuple(_) => f.write_str("tuple"),
            Self::Record(_) => f.write_str("record"),
            Self::Enum(_) => f.write_str("enum"),
            Self::Flags(_) => f.write_str("flags"),
            Self::Variant(_) => f.write_str("variant"),
            Self::Result { .. } => f.write_str("result"),
        }
    }
}

impl fmt::Display for Signature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parameters: Vec<_> =
            self.parameters.iter().map(|field| format!("{}: {}", field.key, field.shape)).collect();
        write!(f, "({})", parameters.join(", "))?;
        self.success().map_or(Ok(()), |value| write!(f, " -> {value}"))
    }
}
