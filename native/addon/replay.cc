// The replay for Node.
#include "addon/addon.h"
#include "merge/replayer.h"

namespace rhpc {
namespace {

size_t LengthOf(Napi::Value array) { return array.As<Napi::TypedArray>().ElementLength(); }

replay::Rules RulesOf(Napi::Object given) {
  replay::Rules rules;
  rules.ranks = LengthOf(given["firstRows"]) - 1;
  rules.tracks_per_rank = IntegerOf(given["tracksPerRank"]);
  rules.scenarios = LengthOf(given["networks"]) / replay::Network::kFields;
  rules.networks = ElementsOf<double>(given["networks"], 0);
  rules.on_networks = ElementsOf<uint8_t>(given["onNetworks"], rules.scenarios * rules.ranks);
  rules.first_rows = ElementsOf<int32_t>(given["firstRows"], 1);
  rules.ends_ns = ElementsOf<double>(given["endsNs"], rules.first_rows[rules.ranks]);
  rules.places = LengthOf(given["exchanges"]);
  rules.exchanges = ElementsOf<int32_t>(given["exchanges"], rules.places);
  rules.edits = ElementsOf<double>(given["edits"], 0);
  rules.edits_end = rules.edits + LengthOf(given["edits"]);
  rules.gaps = ElementsOf<double>(given["gapsNs"], 0);
  rules.gaps_end = rules.gaps + LengthOf(given["gapsNs"]);
  const auto sums = given.Get("transfers").As<Napi::Object>();
  rules.transfers.groups = ElementsOf<uint8_t>(sums["groupOfRank"], rules.ranks);
  rules.transfers.bin_ns = sums.Get("binNs").As<Napi::Number>();
  rules.transfers.judged_from_ns = sums.Get("startNs").As<Napi::Number>();
  rules.transfers.judged_until_ns = sums.Get("endNs").As<Napi::Number>();
  rules.transfers.only_judged = sums.Get("isPart").As<Napi::Boolean>();
  rules.transfers.factors = ElementsOf<double>(given["factors"], 0);
  rules.transfers.factors_end = rules.transfers.factors + LengthOf(given["factors"]);
  return rules;
}

Napi::Value Replay(const Napi::CallbackInfo& call) {
  return Guarded(call.Env(), [&] {
    const replay::Rules rules = RulesOf(call[0].As<Napi::Object>());
    const auto state = call[1].As<Napi::Object>();
    const size_t tracks = rules.ranks * rules.tracks_per_rank;
    replay::Replayer replayer(rules, ElementsOf<double>(state["tracks"], tracks * replay::Track::kFields),
                              ElementsOf<double>(state["shifts"], tracks * rules.scenarios),
                              VectorOf<double>(state["slots"]), VectorOf<double>(state["named"]));
    const std::vector<std::string> paths = MapOf(call[2], TextOf);
    size_t bucket = IntegerOf(call[3]);
    for (const double count : VectorOf<double>(call[4])) {
      if (count > 0) replayer.Run(ThreadsReader(), paths, bucket, count);
      bucket++;
    }
    replayer.Finish();
    auto result = Napi::Object::New(call.Env());
    result["slots"] = DoublesOf(call.Env(), replayer.Slots());
    result["named"] = DoublesOf(call.Env(), replayer.Named());
    result["cells"] = DoublesOf(call.Env(), replayer.cells());
    return result;
  });
}

}  // namespace

void ExportReplay(Napi::Object exports) { exports["replay"] = Napi::Function::New<Replay>(exports.Env()); }

}  // namespace rhpc
