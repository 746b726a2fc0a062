//! The protocol's messages as bytes: a `Content-Length` header, an empty line, and JSON.

use std::io::{self, BufRead, Read, Write};
use std::sync::mpsc::Sender;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use serde::de::DeserializeOwned;
use serde_json::{Value, json};

/// The most bytes of a message, and of a line of its header.
const LONGEST: u64 = 16 << 20;
const LENGTH_FIELD: &str = "content-length:";

/// The body of a response, or a sentence that says what was wrong.
pub(super) type Answer = Result<Value, String>;

#[derive(Clone, Default)]
pub(super) struct Request {
    /// It is 0 for a message whose number cannot be read.
    seq: u32,
    pub command: String,
    arguments: Value,
}

impl Request {
    pub fn arguments<T: DeserializeOwned>(&self) -> Result<T, String> {
        T::deserialize(&self.arguments).map_err(|error| {
            format!(
                "The arguments of `{}` are not valid: {error}.",
                self.command
            )
        })
    }
}

/// The other end of the conversation. Any thread may send to it.
pub(super) struct Editor {
    outbox: Mutex<Outbox>,
    /// The request to disconnect. It is answered last, since the editor may then kill the adapter.
    farewell: Mutex<Option<Request>>,
}

struct Outbox {
    output: Box<dyn Write + Send>,
    sent: u32,
    is_silent: bool,
}

pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Editor {
    pub fn new(output: impl Write + Send + 'static) -> Self {
        let output = Box::new(output);
        Self {
            outbox: Mutex::new(Outbox {
                output,
                sent: 0,
                is_silent: false,
            }),
            farewell: Mutex::default(),
        }
    }

    fn send(&self, mut message: Value) {
        drop_nulls(&mut message);
        let mut outbox = lock(&self.outbox);
        outbox.sent += 1;
        message["seq"] = outbox.sent.into();
        let text = message.to_string();
        let framed = format!("Content-Length: {}\r\n\r\n{text}", text.len());
        // An editor that has gone has closed the input too, and that ends the session.
        _ = outbox.output.write_all(framed.as_bytes());
        _ = outbox.output.flush();
    }

    pub fn event(&self, name: &str, body: Value) {
        self.send(json!({"type": "event", "event": name, "body": body}));
    }

    /// Shows text in the editor's console.
    pub fn print(&self, category: &str, text: &str) {
        let is_silent = lock(&self.outbox).is_silent;
        if !is_silent {
            self.event("output", json!({"category": category, "output": text}));
        }
    }

    /// Shows no more text. An app that the user has stopped would be reported as having failed.
    pub fn fall_silent(&self) {
        lock(&self.outbox).is_silent = true;
    }

    /// Shows a line of the debugger's own.
    pub fn say(&self, line: &str) {
        self.print("console", &format!("{line}\n"));
    }

    pub fn respond(&self, request: &Request, answer: Answer) {
        let mut response = json!({
            "type": "response",
            "request_seq": request.seq,
            "command": request.command,
            "success": answer.is_ok(),
        });
        match answer {
            Ok(body) => response["body"] = body,
            Err(problem) => {
                // Braces in a format would name variables, so such a text is itself a variable.
                let error = if problem.contains('{') {
                    json!({"id": 1, "format": "{_text}", "variables": {"_text": problem}})
                } else {
                    json!({"id": 1, "format": problem})
                };
                response["body"] = json!({"error": error});
                response["message"] = problem.into();
            }
        }
        self.send(response);
    }

    /// Passes requests on until the input ends or the editor disconnects.
    pub fn listen(&self, mut input: impl BufRead, requests: Sender<Request>) {
        while let Ok(content) = read_content(&mut input) {
            let mut request = Request::default();
            match content.and_then(|content| parse(&content, &mut request)) {
                Err(problem) => self.respond(&request, Err(problem)),
                Ok(()) if request.command == "disconnect" => {
                    *lock(&self.farewell) = Some(request);
                    return;
                }
                Ok(()) => _ = requests.send(request),
            }
        }
    }

    /// Answers the request to disconnect, if there has been one.
    pub fn say_farewell(&self) {
        if let Some(request) = lock(&self.farewell).take() {
            self.respond(&request, Ok(Value::Null));
        }
    }
}

/// Text that is written to this is shown in the editor's console.
pub(super) struct Output {
    editor: Arc<Editor>,
    category: &'static str,
    /// The start of a character whose other bytes are still to come.
    pending: Vec<u8>,
}

impl Output {
    pub fn new(editor: Arc<Editor>, category: &'static str) -> Self {
        Self {
            editor,
            category,
            pending: Vec::new(),
        }
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.pending.extend(bytes);
        let last = self.pending.utf8_chunks().last();
        let unfinished = last.map_or(0, |chunk| chunk.invalid().len());
        let rest = self.pending.split_off(self.pending.len() - unfinished);
        self.flush()?;
        self.pending = rest;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        if !self.pending.is_empty() {
            let text = String::from_utf8_lossy(&self.pending);
            self.editor.print(self.category, &text);
            self.pending.clear();
        }
        Ok(())
    }
}

/// Leaves out the members that are null, which is how the protocol writes an absent one.
fn drop_nulls(value: &mut Value) {
    match value {
        Value::Object(members) => {
            members.retain(|_, member| !member.is_null());
            members.values_mut().for_each(drop_nulls);
        }
        Value::Array(elements) => elements.iter_mut().for_each(drop_nulls),
        _ => {}
    }
}

/// Reads the content of one message. The outer error ends the input. After the inner one, reading
/// goes on from the next header.
fn read_content(input: &mut impl BufRead) -> io::Result<Result<Vec<u8>, String>> {
    let mut length = None;
    let mut has_header = false;
    loop {
        let mut line = Vec::new();
        if input.take(LONGEST).read_until(b'\n', &mut line)? == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        let line = String::from_utf8_lossy(&line).to_ascii_lowercase();
        // The rest of a message with a wrong length stands ahead of the next one's header.
        if let Some((_, digits)) = line.rsplit_once(LENGTH_FIELD) {
            length = digits.trim().parse::<u64>().ok();
        }
        match line.trim() {
            "" if has_header => break,
            "" => {}
            _ => has_header = true,
        }
    }
    let Some(length) = length.filter(|&length| length <= LONGEST) else {
        return Ok(Err(format!(
            "A message needs a Content-Length header, of at most {LONGEST} bytes."
        )));
    };
    let mut content = vec![0; length as usize];
    input.read_exact(&mut content)?;
    Ok(Ok(content))
}

/// Fills in as much of `request` as can be read, so that an error can still be matched with it.
fn parse(content: &[u8], request: &mut Request) -> Result<(), String> {
    let mut message: Value = serde_json::from_slice(content)
        .map_err(|error| format!("A message is not JSON: {error}."))?;
    drop_nulls(&mut message);
    let seq = message["seq"].as_u64().and_then(|seq| seq.try_into().ok());
    request.seq = seq.unwrap_or(0);
    request.command = message["command"].as_str().unwrap_or_default().into();
    if message["type"] != "request" || seq.is_none() || request.command.is_empty() {
        return Err("A message needs the `type` \"request\", a `seq` and a `command`.".into());
    }
    request.arguments = match message["arguments"].take() {
        arguments @ Value::Object(_) => arguments,
        Value::Null => json!({}),
        // Lua writes an empty table as an array.
        Value::Array(elements) if elements.is_empty() => json!({}),
        _ => return Err("A request's `arguments` must be an object.".into()),
    };
    Ok(())
}
