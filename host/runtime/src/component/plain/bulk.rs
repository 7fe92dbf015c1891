//! Functions from one string or list of bytes to another. They are called with static types, since as a `Val` each
//! byte of a list takes some fifty.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;
use toolcell_core::{ToolError, ToolOutput};
use wasmtime::Store;
use wasmtime::component::{Func, Lift, Lower};

use super::from_json;
use super::shape::{Shape, Signature};
use crate::capability::Capabilities;
use crate::failure::too_large;

pub(super) struct Bulk {
    argument: Argument,
    gives_bytes: bool,
    can_fail: bool,
}

enum Argument {
    Text(String),
    Bytes(Vec<u8>),
}

type Answer = Result<ToolOutput, ToolError>;

impl Bulk {
    /// Takes the argument out of `arguments`, if the function is of this kind and the argument is well-formed.
    pub(super) fn of(signature: &Signature, arguments: &mut Value) -> Option<Self> {
        let [parameter] = &signature.parameters[..] else { return None };
        let can_fail = match &signature.result {
            Some(Shape::Result { err, .. }) => matches!(err.as_deref()?, Shape::String).then_some(true)?,
            _ => false,
        };
        let gives_bytes = match signature.success()? {
            Shape::String => false,
            Shape::Bytes => true,
            _ => return None,
        };
        let argument = match (&parameter.shape, arguments.get_mut(&parameter.key)?) {
            (Shape::String, Value::String(text)) => Argument::Text(std::mem::take(text)),
            (Shape::Bytes, Value::String(text)) => Argument::Bytes(from_json::bytes(text)?),
            _ => return None,
        };
        Some(Self { argument, gives_bytes, can_fail })
    }

    pub(super) async fn run(self, store: &mut Store<Capabilities>, function: Func) -> wasmtime::Result<Answer> {
        if !self.gives_bytes {
            return Ok(self.call::<String>(store, function).await?.map(ToolOutput::from));
        }
        let limit = store.data().call.budget().output;
        Ok(self.call::<Vec<u8>>(store, function).await?.and_then(|bytes| {
            if bytes.len() as u64 > limit { Err(too_large(limit)) } else { Ok(BASE64_STANDARD.encode(bytes).into()) }
        }))
    }

    async fn call<R: Lift + 'static>(
        self,
        store: &mut Store<Capabilities>,
        function: Func,
    ) -> wasmtime::Result<Result<R, ToolError>> {
        Ok(if self.can_fail {
            self.argument.pass::<Result<R, String>>(store, function).await?.map_err(ToolError::new)
        } else {
            Ok(self.argument.pass::<R>(store, function).await?)
        })
    }
}

impl Argument {
    async fn pass<R: Lift + 'static>(self, store: &mut Store<Capabilities>, function: Func) -> wasmtime::Result<R> {
        match self {
            Self::Text(text) => call_typed(store, function, text).await,
            Self::Bytes(bytes) => call_typed(store, function, bytes).await,
        }
    }
}

async fn call_typed<A: Lower + 'static, R: Lift + 'static>(
    store: &mut Store<Capabilities>,
    function: Func,
    argument: A,
) -> wasmtime::Result<R> {
    let (returned,) = function.typed::<(A,), (R,)>(&*store)?.call_async(store, (argument,)).await?;
    Ok(returned)
}
