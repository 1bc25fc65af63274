#include "logs/scan.h"

#include <fmt/format.h>

#include <atomic>
#include <cassert>
#include <mutex>
#include <thread>

#include "logs/formats/json/json_rows.h"
#include "logs/formats/log_formats.h"

namespace capplan::logs {
namespace {

/// What one thread keeps from chunk to chunk.
struct ScanWorker {
  explicit ScanWorker(const Pass& pass) : sink(pass), json(pass.columns, sink), shards(pass.filters.size()) {}

  /// Parses `chunk` into the sink's batches, and returns its number of lines.
  size_t parse(const RowSource& source, size_t file) {
    sink.start_chunk(file, chunk.index, source.has_decimal_commas());
    return source.parse(chunk, json, sink);
  }

  RowSink sink;
  JsonRows json;
  Chunk chunk;
  Shard::Scratch scratch;
  std::vector<Shard> shards;  ///< one for each tally
};

/// Shares the chunks of one file among the workers.
class FileScan {
 public:
  FileScan(const InputFile& file, size_t index, std::unique_ptr<RowSource> source, std::deque<Tally>& tallies,
           const LogReadTuning& machine)
      : file_(file), index_(index), source_(std::move(source)), tallies_(tallies), machine_(machine) {}

  /// Reads the whole file, and throws the first exception that any thread met.
  void run(std::deque<ScanWorker>& workers) {
    // A file that ends within its first chunks is not worth starting threads for.
    constexpr int kChunksBeforeThreads = 2;
    for (int i = 0; i < kChunksBeforeThreads; ++i) {
      if (!read_next_chunk(workers[0])) return;
    }

    std::vector<std::thread> threads;
    for (size_t i = 1; i < workers.size(); ++i) {
      try {
        threads.emplace_back([this, &worker = workers[i]] { read_to_end(worker); });
      } catch (const std::system_error&) {
        break;  // Fewer threads give the same result.
      }
    }
    read_to_end(workers[0]);
    for (std::thread& thread : threads) thread.join();
    if (failure_) std::rethrow_exception(failure_);
  }

  /// Adds what is known of this file to `scan`, whose notes already include it.
  void report_to(ScanResult& scan) const {
    for (const Rejection& rejection : scan.notes.first_bad) {
      if (rejection.file == index_) scan.bad_rows.push_back(locate(rejection));
    }
    const std::optional<Rejection>& unreadable = scan.notes.first_unreadable;
    if (unreadable && unreadable->file == index_) scan.first_unreadable = locate(*unreadable);

    TimeRange times;
    for (const ChunkExtent& chunk : chunks_) times.add(chunk.times);
    scan.files.push_back({file_.name(), source_->head_digest(), times.first_micros, times.last_micros});
    scan.chunks.push_back(chunks_);
    for (std::string& warning : source_->list_warnings()) scan.file_warnings.push_back(std::move(warning));
  }

 private:
  [[nodiscard]] BadRow locate(const Rejection& rejection) const {
    size_t line = rejection.line + 1;
    for (size_t chunk = 0; chunk < rejection.chunk; ++chunk) line += chunks_[chunk].lines;

    const std::string_view problem = rejection.problem->text;
    const std::optional<size_t> header_lines = source_->header_lines();
    if (!header_lines) return {file_.name(), 0, fmt::format("record {}: {}", line, problem)};
    return {file_.name(), static_cast<Count>(line + *header_lines), std::string(problem)};
  }

  /// Returns false at the end of the file, or once another thread has failed.
  bool read_next_chunk(ScanWorker& worker) {
    if (has_failed_ || !source_->next(worker.chunk)) return false;

    ChunkExtent extent{.offset = worker.chunk.offset, .size = worker.chunk.size};
    extent.lines = worker.parse(*source_, index_);
    for (size_t filter = 0; filter < tallies_.size(); ++filter) {
      const Batch& batch = worker.sink.batches()[filter];
      extent.times.add(batch.find_time_range());
      tallies_[filter].add(batch, worker.shards[filter], worker.scratch);
    }

    const std::scoped_lock lock(mutex_);
    chunks_.resize(std::max(chunks_.size(), worker.chunk.index + 1));
    chunks_[worker.chunk.index] = extent;
    bytes_read_ += worker.chunk.size;
    if (machine_.progress) machine_.progress(file_.path, bytes_read_);
    return true;
  }

  void read_to_end(ScanWorker& worker) noexcept {
    try {
      while (read_next_chunk(worker)) {
      }
    } catch (...) {
      if (!has_failed_.exchange(true)) failure_ = std::current_exception();
    }
  }

  const InputFile& file_;
  size_t index_;
  std::unique_ptr<RowSource> source_;
  std::deque<Tally>& tallies_;
  const LogReadTuning& machine_;
  std::mutex mutex_;  ///< guards the next two members
  std::vector<ChunkExtent> chunks_;
  double bytes_read_ = 0;
  std::atomic<bool> has_failed_ = false;
  std::exception_ptr failure_;
};

unsigned count_scan_threads(const LogReadTuning& machine) {
  constexpr unsigned kMostThreads = 16;  // More would only wait for the shared tallies.
  if (machine.threads > 0) return machine.threads;
  return std::clamp(std::thread::hardware_concurrency(), 1U, kMostThreads);
}

/// Moves what each thread has kept to itself into the tallies and `scan`.
void merge_workers(std::deque<ScanWorker>& workers, std::deque<Tally>& tallies, ScanResult& scan) {
  // Apart from their minutes, the service records of all threads are alike.
  scan.service = std::exchange(workers[0].sink.service(), std::vector<SloCountsByMinute>(tallies.size()));
  for (ScanWorker& worker : workers) {
    for (size_t filter = 0; filter < tallies.size(); ++filter) {
      tallies[filter].merge(worker.shards[filter]);
      for (const auto& [minute, served] : worker.sink.service()[filter].minutes) {
        scan.service[filter].minutes[minute].add(served);
      }
    }
    scan.marks.merge(std::move(worker.sink.marks()));
    scan.rollup.merge(std::move(worker.sink.rollup()));
  }
}

}  // namespace

ScanResult scan_logs(const InputFiles& files, const Pass& pass, std::deque<Tally>& tallies,
                     const LogReadTuning& machine) {
  assert(tallies.size() == pass.filters.size());
  std::deque<ScanWorker> workers;
  for (unsigned left = count_scan_threads(machine); left > 0; --left) workers.emplace_back(pass);

  ScanResult scan;
  SeenSamples seen;
  for (size_t index = 0; index < files.size(); ++index) {
    const SourceOptions options{.chunk_bytes = machine.chunk_bytes, .realigns = pass.realigned_files.contains(index)};
    FileScan file(files[index], index, open_rows(files[index], pass.columns, options, seen), tallies, machine);
    file.run(workers);

    // A worker's notes cover all files so far.
    scan.notes = {};
    for (const ScanWorker& worker : workers) scan.notes.add(worker.sink.notes());
    file.report_to(scan);
  }
  merge_workers(workers, tallies, scan);
  return scan;
}

RowSample sample_logs(const InputFiles& files, const Pass& pass) {
  constexpr size_t kMostFiles = 8;
  InputFiles first_files = files;
  std::ranges::stable_sort(first_files, {}, &InputFile::name);
  first_files.resize(std::min(first_files.size(), kMostFiles));

  RowSample sample;
  SeenSamples seen;
  for (const InputFile& file : first_files) open_rows(file, pass.columns, {}, seen)->add_first_rows(sample);
  return sample;
}

PassNotes probe_logs(const InputFiles& files, const Pass& pass) {
  constexpr size_t kProbedBytes = size_t{32} * 1024;
  ScanWorker worker(pass);
  SeenSamples seen;
  for (const InputFile& file : files) {
    const auto source = open_rows(file, pass.columns, {.chunk_bytes = kProbedBytes}, seen);
    if (source->next(worker.chunk)) worker.parse(*source, 0);
    const PassNotes notes = worker.sink.notes();
    if (notes.has_requests || notes.has_steps) break;
  }
  return worker.sink.notes();
}

void collect_windows(const InputFiles& files, const Pass& pass, const ScanResult& scan,
                     const std::vector<std::unique_ptr<WindowCollector>>& collectors) {
  const auto is_wanted = [&](const ChunkExtent& extent) {
    if (extent.times.empty()) return false;
    const Count first_second = divide_down(extent.times.first_micros + 1, kMicros) - 1;
    const Count last_second = extent.times.last_micros / kMicros + 1;
    return std::ranges::any_of(
        collectors, [&](const auto& collector) { return collector && collector->wants(first_second, last_second); });
  };

  ScanWorker worker(pass);
  SeenSamples seen;
  for (size_t file = 0; file < files.size(); ++file) {
    const std::vector<ChunkExtent>& chunks = scan.chunks[file];
    if (std::ranges::none_of(chunks, is_wanted)) continue;

    const auto source = open_rows(files[file], pass.columns, {.realigns = pass.realigned_files.contains(file)}, seen);
    for (size_t index = 0; index < chunks.size(); ++index) {
      if (!is_wanted(chunks[index])) continue;
      source->read_again(chunks[index].offset, chunks[index].size, worker.chunk);
      worker.chunk.index = index;
      worker.parse(*source, file);
      for (size_t filter = 0; filter < collectors.size(); ++filter) {
        if (collectors[filter]) collectors[filter]->add(worker.sink.batches()[filter]);
      }
    }
  }
}

}  // namespace capplan::logs
