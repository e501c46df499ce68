//===- tw-lsp.cpp - A language server for op files ------------------------===//

#include "tools/tw-lsp/Document.h"

#include "llvm/Support/LSP/Transport.h"

using namespace llvm;
using namespace llvm::lsp;
using tilewright::tool::Document;

namespace {
class Server {
public:
  explicit Server(MessageHandler &handler)
      : publish(handler.outgoingNotification<PublishDiagnosticsParams>(
            "textDocument/publishDiagnostics")) {
    handler.method("initialize", this, &Server::initialize);
    handler.method("shutdown", this, &Server::shutdown);
    handler.notification("textDocument/didOpen", this, &Server::open);
    handler.notification("textDocument/didChange", this, &Server::change);
    handler.notification("textDocument/didClose", this, &Server::close);
    handler.method("textDocument/hover", this, &Server::hover);
    handler.method("textDocument/definition", this, &Server::definition);
    handler.method("textDocument/references", this, &Server::references);
    handler.method("textDocument/completion", this, &Server::complete);
  }

  bool wasShutDown = false;

private:
  void initialize(const InitializeParams &, Callback<json::Value> reply) {
    reply(json::Object{
        {"serverInfo", json::Object{{"name", "tw-lsp"}}},
        {"capabilities",
         json::Object{
             {"textDocumentSync", static_cast<int>(TextDocumentSyncKind::Full)},
             {"hoverProvider", true},
             {"definitionProvider", true},
             {"referencesProvider", true},
             {"completionProvider",
              json::Object{{"triggerCharacters", {"%"}}}}}}});
  }
  void shutdown(const NoParams &, Callback<std::nullptr_t> reply) {
    wasShutDown = true;
    reply(nullptr);
  }

  void update(const URIForFile &uri, llvm::StringRef text, int64_t version) {
    PublishDiagnosticsParams params(uri, version);
    params.diagnostics =
        documents.insert_or_assign(uri.file().str(), Document(uri, text))
            .first->second.diagnostics();
    publish(params);
  }
  void open(const DidOpenTextDocumentParams &params) {
    update(params.textDocument.uri, params.textDocument.text,
           params.textDocument.version);
  }
  void change(const DidChangeTextDocumentParams &params) {
    const Document *document = find(params.textDocument.uri);
    std::string text = document ? document->text() : "";
    if (succeeded(TextDocumentContentChangeEvent::applyTo(params.contentChanges,
                                                          text)))
      update(params.textDocument.uri, text, params.textDocument.version);
  }
  void close(const DidCloseTextDocumentParams &params) {
    documents.erase(params.textDocument.uri.file().str());
    publish(PublishDiagnosticsParams(params.textDocument.uri, 0));
  }

  const Document *find(const URIForFile &uri) const {
    auto found = documents.find(uri.file().str());
    return found == documents.end() ? nullptr : &found->second;
  }

  void hover(const TextDocumentPositionParams &params,
             Callback<std::optional<Hover>> reply) {
    const Document *document = find(params.textDocument.uri);
    const auto *mention =
        document ? document->mentionAt(params.position) : nullptr;
    if (!mention)
      return reply(std::nullopt);
    Hover shown(document->rangeOf(*mention));
    shown.contents = {MarkupKind::Markdown, "`" + mention->description + "`"};
    reply(shown);
  }

  /// The definition of the name at this place, and then its uses.
  std::vector<Location> places(const TextDocumentPositionParams &params) const {
    std::vector<Location> all;
    const Document *document = find(params.textDocument.uri);
    if (const auto *mention =
            document ? document->mentionAt(params.position) : nullptr)
      for (const Range &range : document->rangesOf(*mention))
        all.emplace_back(params.textDocument.uri, range);
    return all;
  }
  void definition(const TextDocumentPositionParams &params,
                  Callback<std::vector<Location>> reply) {
    reply(ArrayRef<Location>(places(params)).take_front().vec());
  }
  void references(const ReferenceParams &params,
                  Callback<std::vector<Location>> reply) {
    reply(places(params));
  }

  void complete(const CompletionParams &params,
                Callback<CompletionList> reply) {
    CompletionList list;
    if (const Document *document = find(params.textDocument.uri))
      list.items = document->complete(params.position);
    reply(list);
  }

  OutgoingNotification<PublishDiagnosticsParams> publish;
  std::map<std::string, Document> documents;
};
} // namespace

int main() {
  JSONTransport transport(stdin, outs());
  MessageHandler handler(transport);
  Server server(handler);
  if (Error error = transport.run(handler)) {
    errs() << "tw-lsp: " << toString(std::move(error)) << "\n";
    return 1;
  }
  return server.wasShutDown ? 0 : 1;
}
