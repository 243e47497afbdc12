//! A small editor that drives `pipeline lsp`. It counts positions in its own way, so that the server's are checked.

use std::collections::{HashMap, VecDeque};
use std::io::BufReader;
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use lsp_server::Message;
use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde_json::{Value, json};

pub(crate) struct Client {
    server: Child,
    input: ChildStdin,
    output: Receiver<Value>,
    unread: VecDeque<Value>,
    root: PathBuf,
    /// The text and the version of each open document.
    open: HashMap<String, (String, i64)>,
    requests: i64,
    pub(crate) capabilities: Value,
}

impl Client {
    pub(crate) fn start(root: &Path, mut params: Value) -> Self {
        let mut command = Command::new(env!("CARGO_BIN_EXE_pipeline"));
        let mut server = command.arg("lsp").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().expect("a binary");
        let (input, stdout) = server.stdin.take().zip(server.stdout.take()).expect("pipes");
        let ((sender, output), mut stdout) = (channel(), BufReader::new(stdout));
        std::thread::spawn(move || {
            while let Ok(Some(message)) = Message::read(&mut stdout) {
                drop(sender.send(json!(message)));
            }
        });
        let (unread, open, capabilities) = Default::default();
        let mut client = Self { server, input, output, unread, root: root.to_owned(), open, requests: 0, capabilities };
        if params.get("workspaceFolders").is_none() {
            params["rootUri"] = client.uri("").into();
        }
        client.capabilities = client.request("initialize", params)["capabilities"].take();
        client.notify("initialized", json!({}));
        client
    }

    /// A path is relative to the root. One with a colon is a URI already.
    pub(crate) fn uri(&self, path: &str) -> String {
        const ESCAPED: &percent_encoding::AsciiSet =
            &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');
        let file = || format!("file://{}", utf8_percent_encode(&self.root.join(path).to_string_lossy(), ESCAPED));
        if path.contains(':') { path.to_owned() } else { file() }
    }

    pub(crate) fn path(&self, uri: &Value) -> String {
        let uri = uri.as_str().expect("a URI");
        let Some(path) = uri.strip_prefix("file://") else { return uri.to_owned() };
        let path = PathBuf::from(&*percent_decode_str(path).decode_utf8_lossy());
        path.strip_prefix(&self.root).unwrap_or(&path).display().to_string()
    }

    pub(crate) fn text(&self, path: &str) -> String {
        let saved = || std::fs::read_to_string(self.root.join(path)).expect("a file");
        self.open.get(path).map_or_else(saved, |(text, _)| text.clone())
    }

    pub(crate) fn write(&mut self, message: Value) {
        serde_json::from_value::<Message>(message).expect("a message").write(&mut self.input).expect("a server");
    }

    pub(crate) fn notify(&mut self, method: &str, params: Value) {
        self.write(json!({"method": method, "params": params}));
    }

    pub(crate) fn send(&mut self, method: &str, params: Value) -> i64 {
        self.requests += 1;
        self.write(json!({"id": self.requests, "method": method, "params": params}));
        self.requests
    }

    /// The first message that fits. Others are kept.
    pub(crate) fn wait(&mut self, fits: impl Fn(&Value) -> bool) -> Value {
        loop {
            if let Some(message) = self.unread.iter().position(&fits).and_then(|place| self.unread.remove(place)) {
                return message;
            }
            let next = self.output.recv_timeout(Duration::from_secs(60));
            self.unread.push_back(next.unwrap_or_else(|_| panic!("no such message, only {:#?}", self.unread)));
        }
    }

    pub(crate) fn response(&mut self, id: i64) -> Value {
        self.wait(|message| message["id"] == id && message.get("method").is_none())
    }

    pub(crate) fn request(&mut self, method: &str, params: Value) -> Value {
        let id = self.send(method, params);
        let mut response = self.response(id);
        assert!(response.get("error").is_none(), "{method}: {response}");
        response["result"].take()
    }

    pub(crate) fn error(&mut self, method: &str, params: Value) -> Value {
        let id = self.send(method, params);
        self.response(id)["error"].take()
    }

    pub(crate) fn open(&mut self, path: &str) {
        self.open_with(path, "sysml", &self.text(path));
    }

    pub(crate) fn open_with(&mut self, path: &str, language: &str, text: &str) {
        self.open.insert(path.to_owned(), (text.to_owned(), 1));
        let document = json!({"uri": self.uri(path), "languageId": language, "version": 1, "text": text});
        self.notify("textDocument/didOpen", json!({"textDocument": document}));
    }

    pub(crate) fn close(&mut self, path: &str) {
        self.open.remove(path);
        self.notify("textDocument/didClose", self.document(path));
    }

    /// Replaces the first `old`, and does not save.
    pub(crate) fn edit(&mut self, path: &str, old: &str, new: &str) {
        let start = self.text(path).find(old).expect("the old text");
        self.replace(path, start..start + old.len(), new);
    }

    pub(crate) fn replace(&mut self, path: &str, bytes: std::ops::Range<usize>, new: &str) {
        let range = json!({"start": self.position(path, bytes.start), "end": self.position(path, bytes.end)});
        let uri = self.uri(path);
        let (text, version) = self.open.get_mut(path).expect("an open document");
        text.replace_range(bytes, new);
        *version += 1;
        let document = json!({"uri": uri, "version": version});
        self.unread.retain(|message| message["params"]["uri"] != uri);
        self.notify(
            "textDocument/didChange",
            json!({"textDocument": document, "contentChanges": [{"range": range, "text": new}]}),
        );
    }

    /// Applies a list of text edits, and opens the document if need be.
    pub(crate) fn apply(&mut self, path: &str, edits: &[Value]) {
        if !self.open.contains_key(path) {
            self.open(path);
        }
        let mut edits: Vec<_> = edits.iter().map(|edit| (self.bytes(path, &edit["range"]), &edit["newText"])).collect();
        edits.sort_by_key(|(bytes, _)| std::cmp::Reverse(bytes.start));
        edits.into_iter().for_each(|(bytes, new)| self.replace(path, bytes, new.as_str().expect("a text")));
    }

    /// The next that are published for the document as it is now.
    pub(crate) fn diagnostics(&mut self, path: &str) -> Vec<Value> {
        let message = self.wait(self.current_diagnostics(path));
        message["params"]["diagnostics"].as_array().expect("a list").clone()
    }

    /// Tells the diagnostics of the document as it is now from all other messages.
    pub(crate) fn current_diagnostics(&self, path: &str) -> impl Fn(&Value) -> bool + use<> {
        let (uri, version) = (self.uri(path), self.open.get(path).map(|&(_, version)| version));
        move |message| {
            message["method"] == "textDocument/publishDiagnostics"
                && message["params"]["uri"] == uri
                && message["params"]["version"].as_i64() == version
        }
    }

    pub(crate) fn document(&self, path: &str) -> Value {
        json!({"textDocument": {"uri": self.uri(path)}})
    }

    /// The position of the `|` in the first text that is `marked` without it.
    pub(crate) fn at(&self, path: &str, marked: &str) -> Value {
        let start = self.text(path).find(&marked.replace('|', "")).expect("the marked text");
        let position = self.position(path, start + marked.find('|').expect("a mark"));
        json!({"textDocument": {"uri": self.uri(path)}, "position": position, "context": {"includeDeclaration": true}})
    }

    fn width(&self, character: char) -> usize {
        if self.capabilities["positionEncoding"] == "utf-8" { character.len_utf8() } else { character.len_utf16() }
    }

    pub(crate) fn position(&self, path: &str, offset: usize) -> Value {
        let before = &self.text(path)[..offset];
        let line = before.rsplit('\n').next().unwrap_or_default();
        json!({"line": before.matches('\n').count(), "character": line.chars().map(|each| self.width(each)).sum::<usize>()})
    }

    fn bytes(&self, path: &str, range: &Value) -> std::ops::Range<usize> {
        let text = self.text(path);
        let offset = |position: &Value| {
            let mut offsets = text.char_indices().map(|(offset, _)| offset).chain([text.len()]);
            let line = position["line"].as_u64().expect("a line") as usize;
            let start: usize = text.split_inclusive('\n').take(line).map(str::len).sum();
            offsets
                .find(|&offset| offset >= start && self.position(path, offset) == *position)
                .expect("a position in the text")
        };
        offset(&range["start"])..offset(&range["end"])
    }

    pub(crate) fn text_at(&self, path: &str, range: &Value) -> String {
        self.text(path)[self.bytes(path, range)].to_owned()
    }

    /// A location as `path:line text`.
    pub(crate) fn shown(&self, location: &Value) -> String {
        let (path, range) = (self.path(&location["uri"]), &location["range"]);
        format!("{path}:{} {}", range["start"]["line"].as_u64().expect("a line") + 1, self.text_at(&path, range))
    }

    /// The exit status.
    pub(crate) fn exit(&mut self) -> Option<i32> {
        drop(Message::from(lsp_server::Notification::new("exit".into(), ())).write(&mut self.input));
        self.server.wait().ok()?.code()
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        self.exit();
    }
}
