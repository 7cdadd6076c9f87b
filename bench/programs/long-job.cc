// Pushes a made-up job through the recorder's own thinning, on a clock that it sets. bench/generate/long-job.ts runs
// it, and says what its NAME=NUMBER arguments mean.
//
// In each step every rank works, exchanges a message with its neighbours in a ring, and joins an all-reduce.
#include <cstdio>
#include <fstream>
#include <map>

#include "recorder/stretches.h"
#include "recorder/thinner.h"

namespace rhpc {
namespace {

constexpr int64_t kSecond = 1'000'000'000, kInitNs = kSecond / 2, kSamplePeriodNs = 10'000'000, kMessageBytes = 8192;
constexpr int64_t kCallNs = 300, kMessageNs = 5'000, kAllreduceNs = 30'000, kRanksPerNode = 8;
constexpr int64_t kUnixNs = 1'700'000'000 * kSecond;
constexpr int kWhole = MessageFlag::kPosted | MessageFlag::kCompleted;
enum Node { kMain = 1, kSolve, kRefine, kExchange, kInLibrary };

// From 0 to 1.
double Chance(uint64_t a, uint64_t b) {
  uint64_t mixed = (a + 1) * 0x9E3779B97F4A7C15 + (b + 1) * 0xD1B54A32D192ED03;
  mixed = (mixed ^ mixed >> 32) * 0xBF58476D1CE4E5B9;
  return ((mixed ^ mixed >> 29) * 0x94D049BB133111EB >> 11) * 0x1p-53;
}

struct Job {
  explicit Job(const std::map<std::string, double>& given)
      : ranks(given.at("ranks")),
        step_ns(given.at("stepMs") * 1e6),
        write_ns(given.at("writeSeconds") * kSecond),
        skew_ns(given.at("skewMs") * 1e6),
        limit(given.at("limit") ? given.at("limit") : DefaultTraceLimit(ranks)),
        summary_only(given.at("summaryOnly")),
        chatter(given.at("chatter")),
        killed_after(given.at("killedAfter")),
        straggler(given.at("straggler")),
        straggles_ns(given.at("stragglerFrom") * kSecond),
        recovers_ns(given.at("stragglerTo") * kSecond),
        slows_ns(given.at("paceFrom") * kSecond),
        straggler_factor(given.at("stragglerFactor")),
        pace_factor(given.at("paceFactor")) {
    for (starts_ns = {kInitNs}; starts_ns.back() < given.at("seconds") * kSecond;) {
      int64_t last_ns = 0;
      for (int rank = 0; rank < ranks; rank++) last_ns = std::max(last_ns, ArrivalNs(rank, starts_ns.size() - 1));
      starts_ns.push_back(last_ns + kMessageNs + kCallNs + kAllreduceNs);
    }
  }

  int64_t SolvedNs(int rank, size_t step) const {
    const double pace = starts_ns[step] >= slows_ns ? pace_factor : 1;
    return starts_ns[step] + static_cast<int64_t>(step_ns * pace * (0.99 + 0.02 * Chance(rank, step)));
  }

  int64_t ArrivalNs(int rank, size_t step) const {
    const bool straggles = rank == straggler && starts_ns[step] >= straggles_ns && starts_ns[step] < recovers_ns;
    return SolvedNs(rank, step) + static_cast<int64_t>(straggles ? step_ns * (straggler_factor - 1) : 0);
  }

  const int64_t ranks, step_ns, write_ns, skew_ns, limit, summary_only, chatter, killed_after;
  const int64_t straggler, straggles_ns, recovers_ns, slows_ns;
  const double straggler_factor, pace_factor;
  std::vector<int64_t> starts_ns;  // of each step, and the end of the last
};

// It plays the collector's part.
class Rank {
 public:
  Rank(const Job& job, int rank, const std::string& path)
      : job_(job),
        rank_(rank),
        thread_(1000 + rank),
        origin_real_ns_(kUnixNs + static_cast<int64_t>(job.skew_ns * Chance(rank / kRanksPerNode, -2))),
        file_(path, std::ios::binary),
        layout_([this](uint64_t offset, std::string bytes) { Put(offset, bytes); }),
        thinner_(layout_, origin_real_ns_, job.summary_only),
        stretches_(origin_real_ns_),
        world_(JsonObject()
                   .Add("library", "mpi")
                   .Add("id", "0000000000001")
                   .Add("name", "MPI_COMM_WORLD")
                   .Add("size", job.ranks)
                   .Add("rank", rank)
                   .Add("members", "0-" + std::to_string(job.ranks - 1))
                   .json()),
        next_write_ns_(job.write_ns * (1 + Chance(rank, -3)) / 2) {
    file_.exceptions(std::ios::failbit | std::ios::badbit);
    thinner_.SetRoom(job.limit, UINT64_MAX, "size cap");
  }

  void Run() {
    layout_.AppendEssential(Introduction(), 0);
    AddStacks();
    Call(init_, 0, kInitNs);
    for (size_t step = 0; step + 1 < job_.starts_ns.size(); step++) Step(step);
    const int64_t end_ns = job_.starts_ns.back() + kAllreduceNs;
    Call(finalize_, job_.starts_ns.back() + kCallNs, end_ns);
    thinner_.NoteEnding();
    Write(end_ns);
    JsonObject ending;
    ending.Add("how", "exit").Add("status", 0).Add("at_ns", end_ns).Add("event_frames", layout_.event_frames());
    layout_.AppendEssential(Introduction().Add("ending", ending), end_ns);
    file_.close();
  }

 private:
  struct Place {
    Text name, site;
  };

  static Place At(const char* name, const char* offset) {
    return {Text(name), Text(std::string("/app/app+0x") + offset)};
  }

  void Put(uint64_t offset, const std::string& bytes) {
    if (job_.killed_after && puts_++ >= job_.killed_after) return;
    file_.seekp(offset).write(bytes.data(), bytes.size());
  }

  JsonObject Introduction() const {
    const int64_t node = rank_ / kRanksPerNode;
    JsonObject info, origin;
    origin.Add("boot_ns", std::to_string((node + 1) * 3600 * kSecond)).Add("real_ns", std::to_string(origin_real_ns_));
    info.Add("format", kFormatVersion).Add("release", kRelease).Add("source", "rocprof-hpc").Add("origin", origin);
    info.Add("host", "node" + std::to_string(node)).Add("pid", thread_).Add("rank", rank_).Add("rank_source", "mpi");
    info.Add("size", job_.ranks).Add("job", "1").Add("run", "1.0").Add("command", JsonList().Add("./app"));
    return info.Add("sampling", JsonObject().Add("period_ns", kSamplePeriodNs));
  }

  // The app's functions are Python's, which need no binary to have a name.
  void AddStacks() {
    Frame nodes;
    for (const auto& [id, name] :
         std::map<int, std::string>{{kMain, "main"}, {kSolve, "solve"}, {kRefine, "refine"}, {kExchange, "exchange"}}) {
      nodes.Add(
          StackNodeRow{id, id == kMain ? 0 : kMain, nodes.Intern("/app/" + name + ".py"), 1, 2, nodes.Intern(name)});
    }
    nodes.Add(StackNodeRow{kInLibrary, kExchange, nodes.Intern("/lib/libmpi.so.40"), 0x200, 0x200, 0});
    thinner_.AddStacks(nodes, 0);
  }

  void Step(size_t step) {
    const int64_t start_ns = job_.starts_ns[step], solved_ns = job_.SolvedNs(rank_, step);
    const int64_t chatter = rank_ % kRanksPerNode == 1 ? job_.chatter : 0;
    for (int64_t call = 1; call <= chatter; call++) {
      const int64_t at_ns = start_ns + (solved_ns - start_ns) * call / (chatter + 1);
      Call(own_rank_, at_ns, at_ns + kCallNs);
    }
    const int64_t left = (rank_ + job_.ranks - 1) % job_.ranks, right = (rank_ + 1) % job_.ranks;
    const int64_t arrival_ns = job_.ArrivalNs(rank_, step), sequence = step + 1;
    Sample(kSolve, solved_ns);
    Sample(kRefine, arrival_ns);
    const int64_t exchanged_ns = std::max(arrival_ns, job_.ArrivalNs(left, step)) + kMessageNs;
    const int64_t exchange = Call(exchange_, arrival_ns, exchanged_ns, 2 * kMessageBytes);
    frame_.Add(MessageRow{exchange, frame_.Intern(world_), kWhole, right, 0, sequence, 0, kMessageBytes});
    frame_.Add(MessageRow{exchange, frame_.Intern(world_), kWhole | MessageFlag::kReceive, left, 0, sequence, 0,
                          kMessageBytes});
    const int64_t reduce = Call(allreduce_, exchanged_ns + kCallNs, job_.starts_ns[step + 1], 8);
    frame_.Add(CollectiveRow{reduce, frame_.Intern(world_), kWhole, frame_.Intern(operation_), sequence, 0, -1, 1,
                             frame_.Intern(datatype_), frame_.Intern(reduction_), 8});
    Sample(kInLibrary, job_.starts_ns[step + 1], SampleFlag::kInCall);
  }

  int64_t Call(const Place& place, int64_t start_ns, int64_t end_ns, int64_t bytes = 0) {
    if (frame_.full()) Pass(start_ns, false);
    const auto row = [&](Frame& frame, int64_t until_ns) {
      return CallRow{start_ns, until_ns, thread_, Api::kMpi, frame.Intern(place.name), frame.Intern(place.site), bytes};
    };
    for (; next_write_ns_ < end_ns; next_write_ns_ += job_.write_ns) {
      if (start_ns < next_write_ns_) state_.Add(row(state_, next_write_ns_));
      Write(next_write_ns_);
    }
    return frame_.Add(row(frame_, end_ns));
  }

  // The thread was there since the last sample. Like the sampler's, these wait for a write.
  void Sample(Node node, int64_t until_ns, int flags = 0) {
    const int64_t duration = (until_ns - sampled_ns_) / kSamplePeriodNs * kSamplePeriodNs;
    if (duration) samples_.push_back({sampled_ns_, sampled_ns_ + duration, thread_, duration, node, 0, flags});
    sampled_ns_ += duration;
  }

  void Write(int64_t now_ns) {
    const auto due =
        std::partition_point(samples_.begin(), samples_.end(), [&](const auto& row) { return row.end <= now_ns; });
    std::for_each(samples_.begin(), due, [&](const StackSampleRow& row) { frame_.Add(row); });
    samples_.erase(samples_.begin(), due);
    frame_.Add(SampleRow{now_ns, Gauge::kCpuNs, -1, now_ns});
    frame_.Add(SampleRow{now_ns, Gauge::kResidentBytes, -1, 500'000'000});
    Pass(now_ns, true);
    thinner_.AddState(state_, {}, now_ns);
    state_.Clear();
  }

  void Pass(int64_t now_ns, bool ends_write) {
    if (!ends_write) now_ns = std::min(now_ns, next_write_ns_);
    stretches_.Add(frame_, now_ns);
    if (ends_write) stretches_.Close(state_, now_ns, 0, frame_);
    thinner_.AddEvents(frame_, now_ns);
    frame_.Clear();
  }

  const Job& job_;
  const int64_t rank_, thread_, origin_real_ns_;
  std::ofstream file_;
  Layout layout_;
  Thinner thinner_;
  StretchMeter stretches_;
  const Text world_, operation_{"allreduce"}, datatype_{"MPI_DOUBLE"}, reduction_{"MPI_SUM"};
  const Place init_ = At("MPI_Init", "100"), own_rank_ = At("MPI_Comm_rank", "200"),
              exchange_ = At("MPI_Sendrecv", "300"), allreduce_ = At("MPI_Allreduce", "400"),
              finalize_ = At("MPI_Finalize", "500");
  Frame frame_, state_;
  std::vector<StackSampleRow> samples_;
  int64_t next_write_ns_, sampled_ns_ = kInitNs, puts_ = 0;
};

}  // namespace
}  // namespace rhpc

// Writes every `parts`-th rank from `part` on, and prints the number of steps.
int main(int count, char** words) {
  std::map<std::string, double> given;
  for (int at = 1; at < count; at++) {
    const std::string word = words[at];
    given[word.substr(0, word.find('='))] = std::stod(word.substr(word.find('=') + 1));
  }
  const rhpc::Job job(given);
  for (int rank = given.at("part"); rank < job.ranks; rank += given.at("parts")) {
    rhpc::Rank(job, rank, "rank-" + std::to_string(rank) + ".rhpc.zst").Run();
  }
  std::printf("%zu\n", job.starts_ns.size() - 1);
}
