// The arithmetic of a replica's memory: weights, overhead, the KV pool, and what fits.
#include "capplan/model/fit.h"
#include "capplan/model/weights.h"
#include "support.h"

namespace capplan::test {
namespace {

Model model_with_shape(const ModelShape& shape) {
  return {.parameters = shape.parameters(),
          .weight_dtype = shape.dtype,
          .kv_heads = shape.kv_heads,
          .head_dim = shape.head_dim,
          .shape = std::make_shared<ModelShape>(shape)};
}

/// Two layers of 2,530 parameters, two embeddings of 1,280, and 40 other parameters, which makes 7,660.
ModelShape make_small_moe_shape() {
  ModelShape shape{.hidden = 128,
                   .vocabulary = 10,
                   .expert_width = 96,
                   .other_parameters = 40,
                   .heads = 8,
                   .kv_heads = 2,
                   .head_dim = 4};
  const LayerShape layer{Cache::kFull, 400, 200, 20, 300, 1600, 10};
  shape.add_layer(layer);
  shape.add_layer(layer);
  return shape;
}

/// Each token takes 2 × 4 heads × 8 values × 2 bytes = 128 bytes in each of 10 layers.
Model make_typed_model(double weights) { return {.weights = weights, .layers = 10, .kv_heads = 4, .head_dim = 8}; }

}  // namespace

TEST_CASE("each number format has its size and its spellings") {
  const std::vector<std::tuple<const char*, const char*, double>> cases = {
      {"fp32", "float32", 4}, {"bf16", "bfloat16", 2}, {"fp16", "half", 2},         {"fp8", "fp8_e5m2", 1},
      {"int8", "W8A8", 1},    {"int4", "awq", 0.5},    {"mxfp4", "MXFP4", 0.53125}, {"fp8_ds_mla", "fp8-ds-mla", 1}};
  for (const auto& [name, spelling, bytes] : cases) {
    const Dtype dtype = parse_dtype(spelling).value();
    CHECK(name_of(dtype) == name);
    CHECK(bytes_of(dtype) == bytes);
    CHECK(is_quantized(dtype) == (bytes <= 1));
  }
  CHECK_FALSE(parse_dtype("auto"));
}

TEST_CASE("spare layers go to the pipeline stages just before the last") {
  std::vector<size_t> bounds;
  for (Count stage = 0; stage < 4; ++stage) {
    const LayerRange range = find_stage_layers(10, 4, stage);
    bounds.insert(bounds.end(), {range.first, range.end});
  }
  CHECK(bounds == std::vector<size_t>{0, 2, 2, 5, 5, 8, 8, 10});
}

TEST_CASE("each group of weights is split and quantized in its own way") {
  struct Case {
    Replica replica;
    Count stage;
    Dtype dtype;
    double bytes;
  };
  constexpr double kInt4 = 0.5 + 2.5 / 128;
  const std::vector<Case> cases = {{{}, 0, Dtype::kBf16, 2 * 7660},
                                   {{}, 0, Dtype::kFp32, 4 * 7660},
                                   {{}, 0, Dtype::kFp8, 5040 + 2 * 2620},
                                   {{}, 0, Dtype::kInt4, kInt4 * 5040 + 2 * 2620},
                                   // The tiles round 128 up to 256, and 96 up to 128.
                                   {{}, 0, Dtype::kMxfp4, 3200 * 0.53125 * 2 * 128 / 96 + 2 * 4460},
                                   {{.gpus = 4}, 0, Dtype::kBf16, 2 * (2 * (100 + 100 + 20 + 75 + 400 + 10) + 650)},
                                   {{.gpus = 4, .data_parallel = 4}, 0, Dtype::kBf16, 2 * (7660 - 2400)},
                                   {{.gpus = 2, .pipeline_parallel = 2}, 0, Dtype::kBf16, 2 * (2530 + 1280 + 40)},
                                   {{.gpus = 2, .pipeline_parallel = 2}, 1, Dtype::kBf16, 2 * (2530 + 1280)}};
  for (const Case& entry : cases) {
    Model model = model_with_shape(make_small_moe_shape());
    model.weight_dtype = entry.dtype;
    CHECK(*weight_bytes_per_gpu(model, entry.replica, entry.stage) == Approx(entry.bytes));
  }
}

TEST_CASE("a size from the user or the checkpoint scales the count of the config") {
  ModelShape shape = make_small_moe_shape();
  shape.tied_head = true;
  CHECK(weight_bytes_per_gpu(model_with_shape(shape), {}, 0) == 2 * 6380);
  CHECK(weight_bytes_per_gpu(model_with_shape(shape), {.gpus = 2, .pipeline_parallel = 2}, 1) == 2 * (2530 + 1280));

  shape.checkpoint_bytes = 1000;
  Model model = model_with_shape(shape);
  CHECK(*weight_bytes_per_gpu(model, {}, 0) == Approx(1000));
  model.weight_dtype = Dtype::kFp16;
  model.parameters = 3 * 6380;
  CHECK(weight_bytes_per_gpu(model, {}, 0) == 6 * 6380);
  model.weights = 638;
  CHECK(weight_bytes_per_gpu(model, {.gpus = 2}, 0) == 319);
  CHECK(weight_bytes_per_gpu(model, {.gpus = 2, .data_parallel = 2}, 0) == 638 - 160);

  CHECK(weight_bytes_per_gpu({.parameters = 80, .weight_dtype = Dtype::kInt4}, {.gpus = 8, .data_parallel = 2}, 0) ==
        10);
  CHECK_FALSE(weight_bytes_per_gpu({.parameters = 80}, {}, 0));
}

TEST_CASE("the overhead and its range follow the engine, the GPUs and the model") {
  const Model dense = model_with_shape({.vocabulary = 200'000, .other_parameters = 300e9});
  const Model moe = model_with_shape({.expert_width = 1, .other_parameters = 200e9});
  const Model large_moe = model_with_shape({.expert_width = 1, .other_parameters = 201e9});
  const Replica ranks{.gpus = 2, .data_parallel = 2};
  // The figures are the estimate and its two ends, in GiB.
  const std::vector<std::tuple<Model, Replica, std::array<double, 3>>> cases = {
      {{}, {}, {2, 0.5, 4.5}},
      {{}, {.gpus = 2}, {4, 1.5, 6.5}},
      {{}, {.gpus = 2, .gpu_memory = 70 * kGiB}, {4, 1.5, 8}},
      {dense, {.gpu_memory = 69 * kGiB}, {1.5, 0.5, 3.5}},
      {dense, {.gpus = 2}, {2.9, 0.9, 4.9}},
      {dense, {.gpus = 2, .gpu_memory = 70 * kGiB}, {4.9, 0.5, 9.4}},
      {dense, ranks, {1.5, 0.5, 3.5}},
      {moe, ranks, {4.9, 0.9, 14.9}},
      {large_moe, {}, {2.95, 0.5, 10.45}},
      {large_moe, ranks, {15.35, 6.35, 39.35}},
      {dense, {.engine = Engine::kSglang, .memory_utilization = 0.5}, {0.3, 0.3, 4.3}},
      {dense, {.gpus = 2, .engine = Engine::kSglang}, {3.33, 0.83, 7.33}},
      {dense, {.overhead = 3 * kGiB}, {3, 2, 4}},
      {dense, {.overhead = 0}, {0, 0, 1}}};
  for (const auto& [model, replica, gib] : cases) {
    const Overhead overhead = estimate_overhead(model, replica);
    CHECK(overhead.bytes / kGiB == Approx(gib[0]));
    CHECK(overhead.least / kGiB == Approx(gib[1]));
    CHECK(overhead.most / kGiB == Approx(gib[2]));
  }
}

TEST_CASE("the KV pool is what the weights and the overhead leave, over the bytes of a token") {
  // Each GPU has 12,800 bytes for the weights and the pool. The cases are GPUs, stages, ranks and tokens.
  const std::vector<std::tuple<Count, Count, Count, double>> cases = {{1, 1, 1, 6400.0 / 1280},
                                                                      {2, 1, 1, 9600.0 / 640},
                                                                      {8, 1, 1, 12000.0 / 320},
                                                                      {4, 4, 1, 11200.0 / 384},
                                                                      {2, 1, 2, 10}};
  Replica replica{.gpu_memory = 26'000, .memory_utilization = 0.5, .overhead = 200};
  for (const auto& [gpus, stages, ranks, tokens] : cases) {
    std::tie(replica.gpus, replica.pipeline_parallel, replica.data_parallel) = std::tuple(gpus, stages, ranks);
    CHECK(compute_kv_pool(make_typed_model(6400), replica).tokens == tokens);
  }
  CHECK_FALSE(compute_kv_pool(make_typed_model(20'000), replica).pool_bytes);  // the two ranks may share experts

  const KvPool pool = compute_kv_pool(make_typed_model(6400), replica);
  CHECK(pool.at_best().pool_bytes == 6600);
  CHECK(pool.at_worst().pool_bytes == 0);
  CHECK(fits({}, pool, 5) == true);
  CHECK(fits({.max_context = 6}, pool, 5) == false);
  CHECK(may_not_fit({}, pool, 5));
  CHECK_FALSE(fits({}, {.pool_bytes = 1}, 5).has_value());
  CHECK(fits({.kv_cache = false}, {.pool_bytes = 1}, 5) == true);

  replica.kv_memory = 1280;
  CHECK(compute_kv_pool(make_typed_model(6400), replica).at_worst().tokens == 2);
  replica.kv_tokens = 6;
  CHECK(compute_kv_pool(make_typed_model(6400), replica).pool_bytes == 3 * 1280);
}

TEST_CASE("windows, states and indexes each take their own share of the pool") {
  ModelShape shape{.kv_heads = 2, .head_dim = 4, .window = 100};
  for (const Cache cache : {Cache::kFull, Cache::kFull, Cache::kSliding, Cache::kSliding, Cache::kSliding}) {
    shape.add_layer({cache});
  }
  shape.add_layer({.cache = Cache::kState, .state_bytes = 1600});
  const KvPool pool = compute_kv_pool(model_with_shape(shape), {.gpus = 2, .kv_memory = 9600});
  CHECK(pool.bytes_per_token == 5 * 16);
  CHECK(*pool.tokens == Approx(100));  // five layers take six places
  CHECK(pool.tokens_held(50) == 50 + 10);
  CHECK(pool.tokens_held(200) == Approx(100 + 0.4 * 100 + 10));
  CHECK(pool.longest_context(60) == 50);
  CHECK(*pool.longest_context(150) == Approx(200));
  CHECK_FALSE(KvPool{.sliding_share = 1, .window = 100}.longest_context(101));
  CHECK(KvPool{.ranks = 2}.longest_context(100) == 50);

  // The second stage is the tighter, because its index also makes fp8 the larger layout.
  ModelShape latent{.kv_heads = 1, .latent_dim = 576};
  latent.add_layer({Cache::kLatent});
  latent.add_layer({.cache = Cache::kLatent, .index_bytes = 132});
  Model model = model_with_shape(latent);
  model.kv_dtype = Dtype::kFp8;
  CHECK(compute_kv_pool(model, {}).bytes_per_token == 576 + 656 + 132);
  CHECK(compute_kv_pool(model, {.gpus = 2, .pipeline_parallel = 2, .kv_memory = 1e6}).bytes_per_token == 656 + 132);
}

TEST_CASE("GPUs have to divide into stages and ranks, and the heads among them") {
  const Model shaped = model_with_shape(make_small_moe_shape());
  const std::vector<std::tuple<Model, Replica, bool>> cases = {
      {{}, {.gpus = 3, .pipeline_parallel = 2}, false},
      {{}, {.gpus = 4, .pipeline_parallel = 2, .data_parallel = 4}, false},
      {{.layers = 2}, {.gpus = 2, .pipeline_parallel = 2}, true},
      {{.layers = 2}, {.gpus = 3, .pipeline_parallel = 3}, false},
      {shaped, {.gpus = 8}, true},
      {shaped, {.gpus = 16}, false},
      {{.kv_heads = 6}, {.gpus = 3}, true},
      {{.kv_heads = 6}, {.gpus = 4}, false}};
  for (const auto& [model, replica, works] : cases) CHECK(find_parallelism_problem(model, replica).empty() == works);
}

TEST_CASE("the smallest placements use stages past a node, or where the heads do not divide") {
  const Replica replica{.gpu_memory = 10 * kGiB, .memory_utilization = 1, .overhead = 0, .kv_tokens = 1};
  const auto list_placements = [&](const Model& model) {
    std::string text;
    for (const Placement& placement : compute_fit(model, replica, 100).smallest) {
      text += fmt::format("{}/{} ", placement.replica.gpus, placement.replica.pipeline_parallel);
    }
    return text;
  };
  Model model = make_typed_model(30 * kGiB);
  CHECK(list_placements(model) == "4/1 8/1 16/2 ");
  model.kv_heads = 6;
  CHECK(list_placements(model) == "4/2 8/4 16/8 ");
  CHECK(list_placements({.weights = 1000 * kGiB, .layers = 64, .kv_heads = 8, .head_dim = 8}) == "128/16 256/32 ");

  CHECK(check_small_pool({.pool_bytes = 10 * kGiB - 1, .tokens = 1}));
  CHECK_FALSE(check_small_pool({.pool_bytes = 10 * kGiB, .tokens = 1}));
  CHECK_FALSE(check_small_pool({.pool_bytes = 1, .tokens = 1, .measured = true}));
}

}  // namespace capplan::test
