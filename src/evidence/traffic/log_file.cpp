#include "evidence/traffic/log_file.h"

#include <fmt/format.h>

#include "capplan/evidence/json.h"
#include "evidence/csv.h"
#include "evidence/traffic/csv_header.h"
#include "evidence/traffic/csv_rows.h"
#include "evidence/traffic/json_records.h"
#include "evidence/traffic/range_reply.h"
#include "evidence/traffic/words.h"

namespace capplan::logs {
namespace {

constexpr size_t kMaxRecordBytes = 64 * kMiB;

}  // namespace

std::unique_ptr<RowSource> open_rows(const InputFile& file, const Columns& columns, size_t chunk_bytes,
                                     SeenSamples& seen) {
  std::unique_ptr<TextStream> stream = open_text(file);
  const std::string_view head = stream->peek(kHeadBytes);
  if (!document_kind(head).empty()) {
    refuse(file.path, fmt::format("this is a saved {}, not a log", document_kind(head)),
           "give a saved profile alone, or give logs");
  }
  if (is_range_reply(head)) return range_reply_rows(file, columns, seen);
  return std::make_unique<LogFile>(file.path, std::move(stream), columns, chunk_bytes);
}

LogFile::LogFile(std::string path, std::unique_ptr<TextStream> stream, const Columns& columns, size_t chunk_bytes)
    : path_(std::move(path)), chunk_bytes_(chunk_bytes), stream_(std::move(stream)) {
  const std::string_view head = stream_->peek(kHeadBytes);
  if (trim(head).empty()) return;
  if (looks_like_json(head)) {
    if (has(head, "\"resourceSpans\"")) {
      refuse(path_, "spans in an OTLP envelope are not read",
             "export one JSON object a span, with its attributes as keys");
    }
    Transform reflow = json_reflow_for(head);
    if (!reflow) return;
    header_lines_.reset();
    stream_ = transformed(std::move(stream_), std::move(reflow));
    return;
  }
  CsvHeader header = find_csv_header(stream_->peek(kHeadBytes), columns, path_);
  stream_->skip(header.bytes);
  header_lines_ = header.lines;
  csv_ = std::move(header.layout);
}

bool LogFile::next(Chunk& chunk) {
  const std::scoped_lock lock(mutex_);
  size_t filled = carried_.size();
  for (size_t wanted = filled + chunk_bytes_;; wanted *= 2) {
    if (chunk.buffer.size() < wanted + kPadding) chunk.buffer.resize(wanted + kPadding);
    carried_.copy(chunk.begin(), carried_.size());
    carried_.clear();
    for (size_t count = 1; count > 0 && filled < wanted; filled += count)
      count = stream_->read(chunk.begin() + filled, wanted - filled);
    if (filled == 0) return false;
    const std::string_view text(chunk.begin(), filled);
    const bool ended = filled < wanted;
    chunk.size = ended ? filled : csv_ ? whole_csv_records(text, csv_->separator) : text.rfind('\n') + 1;
    if (chunk.size > 0) {
      carried_ = text.substr(chunk.size);
      chunk.offset = offset_;
      offset_ += chunk.size;
      chunk.cut = ended && text.back() != '\n';
      if (chunk.cut) chunk.buffer[chunk.size++] = '\n';
      chunk.index = chunks_++;
      return true;
    }
    if (filled > kMaxRecordBytes)
      refuse(path_, "a record is longer than 64 MiB", "look for a quote that is never closed");
  }
}

size_t LogFile::parse(Chunk& chunk, JsonRows& json, RowSink& sink) const {
  return csv_ ? read_csv_rows(chunk, *csv_, json, sink) : json.read(chunk);
}

void LogFile::read_again(size_t offset, size_t size, Chunk& chunk) {
  stream_->discard(offset - offset_);
  if (chunk.buffer.size() < size + kPadding) chunk.buffer.resize(size + kPadding);
  chunk.size = 0;
  for (size_t count = 1; count > 0 && chunk.size < size; chunk.size += count)
    count = stream_->read(chunk.begin() + chunk.size, size - chunk.size);
  offset_ = offset + size;
  chunk.cut = chunk.size == 0 || chunk.buffer[chunk.size - 1] != '\n';
  if (chunk.cut) chunk.buffer[chunk.size++] = '\n';
}

}  // namespace capplan::logs
