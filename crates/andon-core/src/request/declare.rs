//! The macros behind the table of operations.

/// Declares request types. A field that is left out takes its default; an unknown one is an error.
macro_rules! requests {
    ($($item:item)+) => {$(
        #[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize, utoipa::ToSchema)]
        #[serde(default, deny_unknown_fields)]
        $item
    )+};
}

/// Declares reply types.
macro_rules! replies {
    ($($item:item)+) => {$(
        #[derive(Clone, Debug, serde::Serialize, serde::Deserialize, utoipa::ToSchema)]
        $item
    )+};
}

/// Turns the table into the [`Request`] and [`Reply`] enums and the list of [`Route`]s.
macro_rules! operations {
    ($($effect:ident $path:literal $request:ident -> $reply:ty;)+) => {
        /// Any request.
        #[derive(Clone, Debug, serde::Serialize)]
        #[serde(untagged)]
        pub enum Request {
            $($request(Box<$request>),)+
        }

        /// The reply to the request of the same name.
        #[derive(Clone, Debug, serde::Serialize)]
        #[serde(untagged)]
        pub enum Reply {
            $($request(Box<$reply>),)+
        }

        /// Names an operation without its arguments.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Route {
            $($request,)+
        }

        impl Request {
            pub fn route(&self) -> Route {
                match self {
                    $(Self::$request(_) => Route::$request,)+
                }
            }
        }

        impl Route {
            pub const ALL: &[Self] = &[$(Self::$request),+];

            pub fn effect(self) -> Effect {
                match self {
                    $(Self::$request => Effect::$effect,)+
                }
            }

            /// The path under `/api/board`. Each `{name}` in it is a field of the request.
            pub fn path(self) -> &'static str {
                match self {
                    $(Self::$request => $path,)+
                }
            }

            pub fn read_request<'de, D: serde::Deserializer<'de>>(self, from: D) -> Result<Request, D::Error> {
                match self {
                    $(Self::$request => serde::Deserialize::deserialize(from).map(Request::$request),)+
                }
            }

            pub fn read_reply(self, json: &[u8]) -> serde_json::Result<Reply> {
                match self {
                    $(Self::$request => serde_json::from_slice(json).map(Reply::$request),)+
                }
            }

            /// The schemas of the request and the reply. Those that they refer to are added to `named`.
            pub fn schemas(self, named: &mut Vec<(String, Schema)>) -> (Schema, Schema) {
                match self {
                    $(Self::$request => (schema::<$request>(named), schema::<$reply>(named)),)+
                }
            }
        }

        $(impl Operation for $request {
            type Reply = $reply;

            fn into_request(self) -> Request {
                Request::$request(Box::new(self))
            }

            fn from_reply(reply: Reply) -> $reply {
                match reply {
                    Reply::$request(reply) => *reply,
                    _ => unreachable!("a request is always answered with its own kind of reply"),
                }
            }
        })+
    };
}
