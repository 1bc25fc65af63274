#include "logs/scan.h"

#include <atomic>
#include <thread>

#include "logs/formats/json/json_rows.h"

namespace capplan::logs {
namespace {

/// What one thread keeps from chunk to chunk.
struct Worker {
  explicit Worker(const Pass& pass) : sink(pass), json(pass.columns, sink), shards(pass.filters.size()) {}

  /// Parses `chunk` into the sink's batches and returns its number of lines.
  size_t parse(const RowSource& log, size_t file) {
    sink.start_chunk(file, chunk.index, log.has_decimal_commas());
    return log.parse(chunk, json, sink);
  }

  RowSink sink;
  JsonRows json;
  Chunk chunk;
  Shard::Places places;
  std::vector<Shard> shards;  ///< one for each tally
};

ChunkExtent extent_of(const Chunk& chunk, size_t lines, const std::vector<Batch>& batches) {
  ChunkExtent extent{chunk.offset, chunk.size, lines};
  for (const Batch& batch : batches) {
    const auto [first, last] = batch.extent();
    extent.first = std::min(extent.first, first);
    extent.last = std::max(extent.last, last);
  }
  return extent;
}

/// One file on its way through the workers.
class FileScan {
 public:
  FileScan(const InputFile& file, size_t index, const Pass& pass, std::deque<Tally>& tallies, const Machine& machine,
           SeenSamples& seen)
      : file_(file),
        index_(index),
        log_(open_rows(file, pass.columns, machine.chunk_bytes, seen, pass.realigned.contains(index))),
        tallies_(tallies),
        machine_(machine) {}

  void run(std::deque<Worker>& workers) {
    // Most files that end within their first chunks are not worth a thread.
    if (!step(workers[0]) || !step(workers[0])) return;
    std::vector<std::thread> threads;
    for (size_t i = 1; i < workers.size(); ++i) {
      try {
        threads.emplace_back([this, &worker = workers[i]] { drain(worker); });
      } catch (const std::system_error&) {
        break;  // fewer threads give the same result
      }
    }
    drain(workers[0]);
    for (std::thread& thread : threads) thread.join();
    if (failure_) std::rethrow_exception(failure_);
  }

  [[nodiscard]] BadRow locate(const Rejection& rejection) const {
    size_t line = rejection.line + 1;
    for (size_t chunk = 0; chunk < rejection.chunk; ++chunk) line += chunks_[chunk].lines;
    const std::string problem(rejection.problem->text);
    if (const auto header = log_->header_lines()) return {file_.name(), static_cast<Count>(line + *header), problem};
    return {file_.name(), 0, "record " + std::to_string(line) + ": " + problem};
  }
  [[nodiscard]] FileSpan span() const {
    FileSpan span{file_.name(), log_->head_digest()};
    for (const ChunkExtent& chunk : chunks_) {
      span.first_micros = std::min(span.first_micros, chunk.first);
      span.last_micros = std::max(span.last_micros, chunk.last);
    }
    return span;
  }

  [[nodiscard]] Strings doubts() const { return log_->doubts(); }
  [[nodiscard]] const std::vector<ChunkExtent>& chunks() const { return chunks_; }

 private:
  bool step(Worker& worker) {
    if (stopped_ || !log_->next(worker.chunk)) return false;
    const ChunkExtent extent = extent_of(worker.chunk, worker.parse(*log_, index_), worker.sink.batches());
    for (size_t i = 0; i < tallies_.size(); ++i)
      tallies_[i].add(worker.sink.batches()[i], worker.shards[i], worker.places);
    const std::scoped_lock lock(mutex_);
    chunks_.resize(std::max(chunks_.size(), worker.chunk.index + 1));
    chunks_[worker.chunk.index] = extent;
    bytes_ += worker.chunk.size;
    if (machine_.progress) machine_.progress(file_.path, bytes_);
    return true;
  }

  void drain(Worker& worker) noexcept {
    try {
      while (step(worker)) {
      }
    } catch (...) {
      if (!stopped_.exchange(true)) failure_ = std::current_exception();
    }
  }

  const InputFile& file_;
  size_t index_;
  std::unique_ptr<RowSource> log_;
  std::deque<Tally>& tallies_;
  const Machine& machine_;
  std::mutex mutex_;
  std::vector<ChunkExtent> chunks_;
  double bytes_ = 0;
  std::atomic<bool> stopped_ = false;
  std::exception_ptr failure_;
};

}  // namespace

Scan scan_logs(const InputFiles& files, const Pass& pass, std::deque<Tally>& tallies, const Machine& machine) {
  constexpr unsigned kMostThreads = 16;  // beyond, they wait for the shared tallies
  const unsigned threads =
      machine.threads > 0 ? machine.threads : std::clamp(std::thread::hardware_concurrency(), 1U, kMostThreads);
  std::deque<Worker> workers;
  while (workers.size() < threads) workers.emplace_back(pass);
  Scan scan;
  SeenSamples seen;
  for (size_t index = 0; index < files.size(); ++index) {
    FileScan file(files[index], index, pass, tallies, machine, seen);
    file.run(workers);
    scan.notes = {};
    for (const Worker& worker : workers) scan.notes.add(worker.sink.notes());
    for (const Rejection& rejection : scan.notes.first_bad) {
      if (rejection.file == index) scan.bad_rows.push_back(file.locate(rejection));
    }
    if (const auto& first = scan.notes.first_unreadable; first && first->file == index)
      scan.first_unreadable = file.locate(*first);
    scan.files.push_back(file.span());
    for (std::string& doubt : file.doubts()) scan.doubts.push_back(std::move(doubt));
    scan.chunks.push_back(file.chunks());
  }
  scan.service = std::exchange(workers[0].sink.service(), std::vector<ServiceRecord>(tallies.size()));
  for (Worker& worker : workers) {
    for (size_t i = 0; i < tallies.size(); ++i) {
      tallies[i].merge(worker.shards[i]);
      for (const auto& [minute, served] : worker.sink.service()[i].minutes) scan.service[i].minutes[minute].add(served);
    }
    scan.marks.merge(std::move(worker.sink.marks()));
    scan.rollup.merge(std::move(worker.sink.rollup()));
  }
  return scan;
}

void collect_windows(const InputFiles& files, const Pass& pass, const Scan& scan,
                     const std::vector<std::unique_ptr<WindowCollector>>& collectors) {
  const auto is_wanted = [&](const ChunkExtent& extent) {
    return std::ranges::any_of(collectors, [&](const auto& one) {
      return one && extent.first <= extent.last &&
             one->wants(divide_down(extent.first + 1, kMicros) - 1, extent.last / kMicros + 1);
    });
  };
  Worker worker(pass);
  SeenSamples seen;
  for (size_t index = 0; index < files.size(); ++index) {
    if (std::ranges::none_of(scan.chunks[index], is_wanted)) continue;
    const auto log = open_rows(files[index], pass.columns, 0, seen, pass.realigned.contains(index));
    for (const ChunkExtent& extent : scan.chunks[index]) {
      if (!is_wanted(extent)) continue;
      log->read_again(extent.offset, extent.size, worker.chunk);
      worker.chunk.index = &extent - scan.chunks[index].data();
      worker.parse(*log, index);
      for (size_t i = 0; i < collectors.size(); ++i) {
        if (collectors[i]) collectors[i]->add(worker.sink.batches()[i]);
      }
    }
  }
}

RowSample sample_logs(const InputFiles& files, const Pass& pass) {
  constexpr size_t kMostFiles = 8;
  RowSample sample;
  SeenSamples seen;
  InputFiles first = files;
  std::ranges::stable_sort(first, {}, &InputFile::name);
  first.resize(std::min(first.size(), kMostFiles));
  for (const InputFile& file : first) open_rows(file, pass.columns, 0, seen)->add_first_rows(sample);
  return sample;
}

Notes probe_logs(const InputFiles& files, const Pass& pass) {
  Worker worker(pass);
  SeenSamples seen;
  for (const InputFile& file : files) {
    const auto log = open_rows(file, pass.columns, size_t{32} * 1024, seen);
    if (log->next(worker.chunk)) worker.parse(*log, 0);
    if (worker.sink.notes().forms != 0) break;
  }
  return worker.sink.notes();
}

}  // namespace capplan::logs
