#include "io/decompress.h"

#include <isa-l/igzip_lib.h>
#include <zstd.h>

#include <cstdint>
#include <memory>
#include <utility>

namespace capplan {
namespace {

constexpr size_t kDecompressedBlockBytes = size_t{256} * 1024;

[[noreturn]] void refuse_damaged(const std::string& path, const std::string& format) {
  refuse(path, "its " + format + " data is damaged or cut off", "copy or compress the file again");
}

/// The Transform for gzip. A file may have several members, as when files were joined by cat.
class GzipDecompressor {
 public:
  explicit GzipDecompressor(std::string path) : path_(std::move(path)) { isal_inflate_init(state_.get()); }

  size_t operator()(std::string_view input, std::string& output) {
    if (is_between_members_) {
      const bool is_end_or_padding = input.find_first_not_of('\0') == std::string_view::npos;
      if (is_end_or_padding) return input.size();
      isal_inflate_reset(state_.get());
    }

    output.resize(kDecompressedBlockBytes);
    state_->crc_flag = ISAL_GZIP;
    state_->next_in = reinterpret_cast<std::uint8_t*>(const_cast<char*>(input.data()));  // ISA-L only reads it.
    state_->avail_in = input.size();
    state_->next_out = reinterpret_cast<std::uint8_t*>(output.data());
    state_->avail_out = output.size();
    const int status = isal_inflate(state_.get());
    output.resize(output.size() - state_->avail_out);

    is_between_members_ = state_->block_state == ISAL_BLOCK_FINISH;
    const bool is_cut_off = !is_between_members_ && input.empty() && output.empty();
    if (status != ISAL_DECOMP_OK || is_cut_off) refuse_damaged(path_, "gzip");
    return input.size() - state_->avail_in;
  }

 private:
  std::string path_;
  std::shared_ptr<inflate_state> state_ = std::make_shared<inflate_state>();  ///< shared, as a Transform is copyable
  bool is_between_members_ = false;
};

/// The Transform for zstd. The library goes on from one frame to the next by itself.
class ZstdDecompressor {
 public:
  explicit ZstdDecompressor(std::string path) : path_(std::move(path)) {
    constexpr int kMaxWindowLog2 = 31;  // for files from zstd --long
    ZSTD_DCtx_setParameter(stream_.get(), ZSTD_d_windowLogMax, kMaxWindowLog2);
  }

  size_t operator()(std::string_view input, std::string& output) {
    if (is_between_frames_ && input.empty()) return 0;

    output.resize(kDecompressedBlockBytes);
    ZSTD_inBuffer source{input.data(), input.size(), 0};
    ZSTD_outBuffer target{output.data(), output.size(), 0};
    const size_t status = ZSTD_decompressStream(stream_.get(), &target, &source);
    output.resize(target.pos);

    is_between_frames_ = status == 0;
    const bool is_cut_off = !is_between_frames_ && source.pos == 0 && target.pos == 0;
    if (ZSTD_isError(status) != 0 || is_cut_off) refuse_damaged(path_, "zstd");
    return source.pos;
  }

 private:
  std::string path_;
  std::shared_ptr<ZSTD_DStream> stream_{ZSTD_createDStream(), ZSTD_freeDStream};
  bool is_between_frames_ = false;
};

}  // namespace

Transform find_decompressor(std::string_view magic, const std::string& path) {
  constexpr std::string_view kGzip = "\x1F\x8B";
  constexpr std::string_view kZstd = "\x28\xB5\x2F\xFD";
  constexpr std::string_view kZstdSkippableFrame = "\x50\x2A\x4D\x18";
  constexpr std::string_view kZip = "PK\x03\x04";
  constexpr std::string_view kXz = "\xFD\x37zXZ";
  constexpr std::string_view kBzip2 = "BZh9";

  if (magic.starts_with(kGzip)) return GzipDecompressor(path);
  if (magic.starts_with(kZstd) || magic.starts_with(kZstdSkippableFrame)) return ZstdDecompressor(path);

  if (magic.starts_with(kZip))
    refuse(path, "this is a zip archive or a spreadsheet", "unpack the archive, or save the spreadsheet as CSV");
  if (magic.starts_with(kXz) || magic.starts_with(kBzip2)) {
    refuse(path, "this file is compressed with xz or bzip2, and capplan reads only gzip and zstd",
           "decompress the file first, or pipe the decompressed text to capplan and use - as the file name");
  }
  return nullptr;
}

}  // namespace capplan
