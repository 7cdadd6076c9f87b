// The stand-in rocprofiler-sdk's counters. A counter's value is 1000 x the dispatch id + 10 x its XCC + its engine.
#include <atomic>
#include <cstdlib>
#include <deque>
#include <stdexcept>
#include <string_view>

#include "sdk.h"

extern std::atomic<bool> context_started[];

namespace {

struct Definition {
  const char *name, *block, *expression;
  size_t xccs = 1, engines = 1;
};

auto& definitions = *new std::vector<Definition>{
    {"SQ_WAVES", "SQ", "", 2, 3},
    {"SQ_INSTS", "SQ", ""},
    {"SQ_CYCLES", "SQ", ""},
    {"GRBM_COUNT", "GRBM", ""},
    {"simd_count", "", ""},
    {"CU_NUM", "", "simd_count/4"},
    {"SQ_WAVES_sum", "", "reduce(SQ_WAVES, sum)"},
    {"KILOBYTES", "", "((SQ_WAVES_sum-SQ_INSTS)*32+64*reduce(accumulate(SQ_INSTS,HIGH_RES),sum))/1024/CU_NUM"},
    {"BUSY_PERCENT", "", "100*SQ_CYCLES/GRBM_COUNT"},
    {"TWICE_BUSY", "", "2*BUSY_PERCENT"},
    {"MOST_WAVES", "", "reduce(SQ_WAVES,max)"},
};
constexpr size_t kMostOfOneBlock = 2;
constexpr uint64_t kXcc = 1, kEngine = 3;

struct Dispatch {
  Bytes bytes;
};

struct Value {
  uint64_t instance;
  double value;
  uint64_t dispatch, slot, agent;
};

struct Service {
  uint64_t context;
  void (*choose)(Dispatch, uint64_t*, uint64_t*, void*);
  void* choose_data;
  void (*receive)(Dispatch, Value*, size_t, uint64_t, void*);
  void* receive_data;
} service;

thread_local bool reporting;

auto& sets = *new std::deque<std::vector<uint64_t>>;

}  // namespace

uint64_t CountingContext() { return service.context; }

Counted::Counted(const Bytes& info) {
  memcpy(dispatch_.data + 40, info.data, 128);
  if (context_started[service.context]) service.choose({dispatch_}, &set_, &slot_, service.choose_data);
}

void Counted::Finish(uint64_t start, uint64_t end) {
  if (!set_) return;
  uint64_t id;
  memcpy(&id, dispatch_.data + 72, sizeof id);
  std::vector<Value> values;
  for (uint64_t counter : sets.at(set_ - 1)) {
    for (size_t xcc = 0; xcc < definitions[counter].xccs; xcc++) {
      for (size_t engine = 0; engine < definitions[counter].engines; engine++) {
        values.push_back(
            {counter << 48 | xcc << 8 * kXcc | engine << 8 * kEngine, 1000.0 * id + 10 * xcc + engine, id, 0, 0});
      }
    }
  }
  reporting = true;
  service.receive({dispatch_.Put(24, start).Put(32, end)}, values.data(), values.size(), slot_, service.receive_data);
}

extern "C" {

int rocprofiler_iterate_agent_supported_counters(uint64_t agent, int (*receive)(uint64_t, uint64_t*, size_t, void*),
                                                 void* data) {
  std::vector<uint64_t> counters;
  while (counters.size() < definitions.size()) counters.push_back(counters.size());
  return receive(agent, counters.data(), counters.size(), data);
}

int rocprofiler_query_counter_info(uint64_t counter, int version, void* info) {
  const Definition& definition = definitions.at(counter);
  Bytes bytes;
  bytes.Put(0, counter).Put(8, definition.name).Put(16, +"A \"stand-in\"\ncounter.");
  memcpy(info, bytes.Put(24, definition.block).Put(32, definition.expression).data, 48);
  return version != 1;
}

int rocprofiler_iterate_counter_dimensions(uint64_t counter, int (*receive)(uint64_t, const void*, size_t, void*),
                                           void* data) {
  // The real SDK's tables may be gone by the time that it reports the last values.
  if (reporting) abort();
  Bytes bytes;
  bytes.Put(0, +"DIMENSION_SHADER_ENGINE").Put(8, definitions.at(counter).engines).Put(16, kEngine);
  bytes.Put(24, +"DIMENSION_XCC").Put(32, definitions.at(counter).xccs).Put(40, kXcc);
  return receive(counter, bytes.data, 2, data);
}

int rocprofiler_query_record_counter_id(uint64_t instance, uint64_t* counter) { return *counter = instance >> 48, 0; }

int rocprofiler_query_record_dimension_position(uint64_t instance, uint64_t dimension, size_t* position) {
  return *position = instance >> 8 * dimension & 255, 0;
}

int CreateSet(uint64_t, uint64_t* counters, size_t count, uint64_t* set) {
  // The real SDK, too, lets exceptions out of its C functions.
  if (getenv("STAND_IN_THROW")) throw std::runtime_error("thrown by the SDK");
  size_t of_block = 0;
  for (size_t index = 0; index < count; index++)
    of_block += definitions[counters[index]].block == std::string_view("SQ");
  if (of_block > kMostOfOneBlock) return 38;
  sets.emplace_back(counters, counters + count);
  return *set = sets.size(), 0;
}

// It takes the text up to the first colon as the name of one more counter.
int LoadDefinitions(const char* yaml, size_t size, int flags) {
  const std::string text(yaml, size);
  if (flags != 2 || text.find(':') == std::string::npos) return 1;
  definitions.push_back({strdup(text.substr(0, text.find(':')).c_str()), "", "SQ_INSTS*2"});
  return 0;
}

int ConfigureCounting(uint64_t context, decltype(service.choose) choose, void* choose_data,
                      decltype(service.receive) receive, void* receive_data) {
  return service = {context, choose, choose_data, receive, receive_data}, 0;
}
}
