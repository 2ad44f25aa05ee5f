#include <ortkit/ortkit.hpp>

#include "peer.hpp"

namespace {

std::vector<ortkit::Backend> backends_of(const peer::Job& job) {
  std::vector<ortkit::Backend> backends = ortkit::Backend::parse(job.backends);
  if (backends.front().name() == "tensorrt")
    backends.front().set("profile", (job.folder / "profile.json").string());
  return backends;
}

/// One binding for all samples, as an application would have. Where they differ, copying them in is timed.
class Runner {
 public:
  explicit Runner(const peer::Job& job)
      : job_(job),
        session_(job.model, {.backends = backends_of(job), .threads = job.threads, .runtime = job.runtime}),
        binding_(session_.bind()) {
    feed(0);
  }

  void run(std::size_t sample) {
    if (job_.samples.size() > 1) feed(sample);
    binding_.run();
  }

  std::vector<std::span<const float>> outputs(std::size_t /*sample*/) const {
    std::vector<std::span<const float>> all(session_.outputs().size());
    for (std::size_t i = 0; i < all.size(); ++i) all[i] = binding_.output<float>(i);
    return all;
  }

 private:
  void feed(std::size_t sample) {
    for (const peer::Input& input : job_.samples[sample]) {
      const ortkit::DType type = input.is_integer ? ortkit::DType::int64 : ortkit::DType::float32;
      binding_.set_input(input.name, ortkit::Value::view_bytes(type, input.shape, std::span(input.bytes)));
    }
  }

  const peer::Job& job_;
  ortkit::Session session_;
  ortkit::Binding binding_;
};

}  // namespace

int main(int count, char** words) { return peer::serve<Runner>({words, words + count}); }
