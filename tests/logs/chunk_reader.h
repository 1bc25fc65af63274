// Lets a test give a few lines to the log reader's parsers, and see the rows that come out.
#pragma once

#include "logs/formats/csv/csv_rows.h"
#include "support.h"

namespace capplan::test {

/// 2026-10-01T00:00:00Z. In the texts below, "@" stands for all but its last digit, so "@5" is five seconds later.
constexpr Count kLogStart = 1'790'812'800;

/// One thread's parsers and sink, which read each text as a whole file in one chunk.
struct ChunkReader {
  explicit ChunkReader(LogOptions given = {}, std::vector<LogFilter> given_filters = {LogFilter()})
      : options(std::move(given)), filters(std::move(given_filters)) {}

  /// Reads a table with its header, and returns the number of lines below that.
  size_t read_csv(const std::string& text) {
    const logs::CsvHeader header = logs::find_csv_header(text, columns, "log");
    layout = header.layout;
    load(text.substr(header.bytes), layout.separator != ',');
    return logs::read_csv_rows(chunk, layout, json, sink);
  }

  /// Reads JSON Lines, and returns their number.
  size_t read_json(const std::string& text) {
    load(text, false);
    return json.read(chunk);
  }

  /// Returns each request of a filter as "SECOND:PROMPT/OUTPUT", with "/CACHED" if known and "!" if it failed.
  [[nodiscard]] std::string rows(size_t filter = 0) const {
    Strings texts;
    for (const logs::Row& row : sink.batches()[filter].rows) {
      std::string& text = texts.emplace_back(fmt::format("{}:{}/{}", row.second - kLogStart, row.prompt, row.output));
      if (row.cached != kUnknownTokens) text += fmt::format("/{}", row.cached);
      if (row.failed > 0) text += "!";
    }
    return join(texts, " ");
  }

  /// Returns the reason why the first bad row is bad, or "".
  [[nodiscard]] std::string problem() const {
    const logs::PassNotes notes = sink.notes();
    return std::string(notes.first_bad.empty() ? "" : notes.first_bad[0].problem->text);
  }

  void load(const std::string& text, bool decimal_comma) {
    std::string lines = replace_all(text, "@", "179081280");
    chunk.is_cut_off = !lines.ends_with('\n');
    if (chunk.is_cut_off) lines += '\n';
    chunk.size = lines.size();
    chunk.buffer.assign(lines.begin(), lines.end());
    chunk.buffer.resize(lines.size() + logs::kPadding);
    sink.start_chunk(0, 0, decimal_comma);
  }

  LogOptions options;
  std::vector<LogFilter> filters;
  logs::Columns columns{options, filters};
  logs::Pass pass{options, columns, filters};
  logs::RowSink sink{pass};
  logs::JsonRows json{columns, sink};
  logs::CsvLayout layout;
  logs::Chunk chunk;
};

/// Returns all that a transform makes of a text which comes in pieces of so many bytes.
inline std::string transform_in_pieces(const Transform& transform, const std::string& text, size_t piece_bytes) {
  std::string output;
  for (size_t offset = 0; offset < text.size(); offset += piece_bytes)
    transform(text.substr(offset, piece_bytes), output);
  transform("", output);
  return output;
}

/// Returns the text of the InputError that `action` throws, or "" if it throws none.
template <typename Action>
std::string catch_log_refusal(Action action) {
  try {
    action();
  } catch (const InputError& error) {
    const Diagnostic& last = error.diagnostics().back();
    return fmt::format("{}: {}; {}", last.place.line, last.message, last.fix);
  }
  return "";
}

}  // namespace capplan::test
