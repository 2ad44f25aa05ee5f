// ONNX Runtime itself is absent, too old, doubled, or built without a backend.

#include "diagnosis/log/facts.hpp"
#include "diagnosis/log/rules/messages.hpp"

namespace ortkit::diagnosis::log {

std::vector<Rule> runtime_rules() {
  const Cause overwritten = {
      Code::runtime_conflict,
      "the package with that backend is installed, and the CPU package has overwritten its files",
      {one_package}};
  return {
      {.name = "api-version",
       .patterns = {"The requested API version [{#api}] is not available, only API versions [1, {#has}]",
                    "The given version [{#api}] is not supported, only version 1 to {#has} is supported",
                    "The given version [{#api}] is not supported"},
       .details = {"Current ORT Version is: {#version}"},
       .subject = "onnxruntime",
       .causes = {{Code::runtime_too_old,
                   "the program was built for ONNX Runtime's C API {api} (release 1.{api}), and an older "
                   "library was loaded[[, with API {has} "
                   "(release 1.{has})]]; this is not about the model",
                   {"put the library of ONNX Runtime 1.{api} or later beside the program",
                    "on Windows, System32 holds an old onnxruntime.dll, which wins over PATH but not over "
                    "the program's own folder",
                    "list the copies and the one that wins: ortkit doctor"}}}},

      {.name = "binding-version",
       .patterns = {"is not compatible with the ONNX Runtime binary found at ... expected GetVersionString "
                    "to return {wanted}, but got {version}",
                    "is not compatible with the ONNX Runtime binary found at",
                    "Failed to initialize ORT API"},
       .depth = Depth::symptom,
       .subject = "onnxruntime",
       .causes = {{Code::runtime_too_old,
                   "the ONNX Runtime library that was loaded[[, {version},]] is older than the binding "
                   "needs[[ ({wanted})]]",
                   {"set ORT_DYLIB_PATH to a newer library, or put one beside the program",
                    "list the copies: ortkit doctor"}}}},

      {.name = "python-package-absent",
       .patterns = {"No module named 'onnxruntime'", "Cannot find module 'onnxruntime-node'"},
       .unless = {"No module named 'onnxruntime.", "No module named 'onnxruntime_"},
       .subject = "onnxruntime",
       .causes = {{Code::runtime_not_found,
                   "ONNX Runtime is not installed in the environment that runs the program",
                   {"install it there: python -m pip install onnxruntime (or onnxruntime-gpu, never both), "
                    "or npm install onnxruntime-node"}}}},

      {.name = "python-package-broken",
       .patterns = {"module 'onnxruntime' has no attribute 'InferenceSession",
                    "module 'onnxruntime' has no attribute 'SessionOptions",
                    "module 'onnxruntime' has no attribute 'get_",
                    "module 'onnxruntime' has no attribute 'set_",
                    "module 'onnxruntime' has no attribute '__version__",
                    "cannot import name {name} from 'onnxruntime.capi",
                    "cannot import name {name} from 'onnxruntime' (unknown location)",
                    "No module named 'onnxruntime.capi"},
       .subject = "onnxruntime",
       .causes = {{Code::runtime_conflict,
                   "the onnxruntime package is half there: two packages shared its folder, and one has "
                   "overwritten or removed files",
                   {one_package, "check that no folder or file of your own is named onnxruntime"}}}},

      {.name = "python-package-old",
       .patterns = {"module 'onnxruntime' has no attribute 'preload_dlls"},
       .subject = "onnxruntime",
       .causes = {{Code::runtime_too_old,
                   "preload_dlls needs ONNX Runtime 1.21 or later",
                   {"pip install --upgrade onnxruntime-gpu"}}}},

      {.name = "native-part-absent",
       .patterns = {"Failed to load ONNX Runtime dylib", "Failed to load ONNX library",
                    "Failed to load the onnxruntime", "Error loading ONNX shared library",
                    "Cannot find module ... onnxruntime_binding.node",
                    "no available backend found. ERR:", "Failed to load onnx-runtime library"},
       .depth = Depth::symptom,
       .subject = "onnxruntime",
       .causes = {{Code::runtime_not_found,
                   "the package did not find its native or WebAssembly files",
                   {"keep the package out of the bundler, and ship its binary files for this system and "
                    "architecture"}}}},

      {.name = "dotnet-initialiser",
       .patterns = {"The type initializer for 'Microsoft.ML.OnnxRuntime.NativeMethods'",
                    "Microsoft.ML.OnnxRuntime.NativeMethods”的类型初始值设定项"},
       .depth = Depth::wrapper,
       .subject = "onnxruntime",
       .causes = {{Code::runtime_not_found,
                   "ONNX Runtime's native library did not load; the inner exception says why",
                   {"log the inner exception too"}},
                  {Code::runtime_too_old,
                   "an older onnxruntime.dll was loaded, such as the one in System32",
                   {"put the package's DLL beside the program"}},
                  {Code::system_runtime,
                   "the Visual C++ runtime is absent or too old",
                   {"install the latest Microsoft Visual C++ Redistributable"}}}},

      {.name = "provider-not-listed",
       .patterns = {"Specified provider '{provider}ExecutionProvider' is not in available provider names",
                    "{provider}ExecutionProvider ... does not contain a subset of available providers",
                    "Unknown Provider Type: {provider}ExecutionProvider",
                    "Asked to use {provider}ExecutionProvider ... but the available execution providers are",
                    "{provider}ExecutionProvider is not available",
                    "{provider}ExecutionProvider not available",
                    "{provider}ExecutionProvider is not in available"},
       .subject = "{backend|provider|the provider}",
       .causes = {{Code::backend_not_built,
                   "the ONNX Runtime in use was built without {provider}ExecutionProvider, so installing "
                   "drivers or libraries cannot help",
                   {"install {package} in place of the present package", one_package}},
                  overwritten},
       .for_desktops = true},

      {.name = "provider-not-built",
       .patterns = {"{provider} execution provider is not enabled in this build",
                    "{provider} execution provider is not supported in this build",
                    "{provider} execution provider is either not enabled or not available",
                    "Binary not compiled with {provider} support",
                    "{provider}ExecutionProvider ... because its corresponding Cargo feature is",
                    "Please compile with -DSHERPA_ONNX_ENABLE_GPU=ON", "[{provider}] backend not found"},
       .subject = "{backend|provider|the provider}",
       .causes = {{Code::backend_not_built,
                   "this build has no {provider|GPU} backend, so installing drivers or libraries cannot help",
                   {"take a build that has it[[: {package} in Python]]; for CUDA and TensorRT, "
                    "Microsoft.ML.OnnxRuntime.Gpu in .NET, "
                    "onnxruntime_gpu in Java, the gpu archive in C++, or the backend's Cargo feature in Rust",
                    "if you have one, a CPU-only copy is being loaded in its place: ortkit doctor"}}}},

      {.name = "paddle-without-tensorrt",
       .patterns = {"compile with TENSORRT first", "not compiled with TensorRT",
                    "Paddle is not compiled with TRT", "Pass tensorrt_subgraph_pass has not been registered",
                    "Please use the paddle inference library compiled with tensorrt"},
       .subject = "TensorRT",
       .causes =
           {{Code::backend_not_built,
             "this build of Paddle Inference has no TensorRT support, so installing TensorRT cannot help",
             {"take a Paddle Inference package whose name or version.txt mentions TensorRT (trt), or build "
              "it with -DWITH_TENSORRT=ON",
              "or turn TensorRT off (use_tensorrt=false) and run on CUDA alone",
              "or convert the models: paddle2onnx --model_dir DIR --model_filename inference.pdmodel "
              "--params_filename "
              "inference.pdiparams --save_file model.onnx",
              "and run them with: ortkit run model.onnx --backend tensorrt,cuda,cpu --input x=FILE"}}}},

      {.name = "paddle-without-gpu",
       .patterns = {"Please compile with gpu to EnableGpu",
                    "Cannot use GPU because you have installed CPU version",
                    "PaddlePaddle is not compiled with CUDA", "Paddle is not compiled with CUDA",
                    "Paddle can't use CUDA device since it's not compiled", "Not compiled with CUDA",
                    "use_gpu cannot be set as true while you are using paddlepaddle cpu version",
                    "Please use PaddlePaddle with GPU version"},
       .subject = "cuda",
       .causes = {{Code::backend_not_built,
                   "this build of Paddle has no CUDA support, so installing CUDA cannot help",
                   {"replace paddlepaddle with paddlepaddle-gpu for your CUDA version, or take the GPU "
                    "package of Paddle Inference"}}}},

      {.name = "torch-without-gpu",
       .patterns = {"Torch not compiled with CUDA enabled"},
       .subject = "cuda",
       .causes = {{Code::backend_not_built,
                   "this build of PyTorch has no CUDA support, so installing CUDA cannot help",
                   {"install a CUDA build of torch"}}}},

      {.name = "no-device-transfer",
       .patterns = {"There's no data transfer registered for copying tensors",
                    "Can't allocate memory on the CUDA device using this package of OnnxRuntime"},
       .depth = Depth::symptom,
       .subject = "cuda",
       .causes = {{Code::backend_not_built,
                   "a tensor is on a device that the session has no backend for: it runs on the CPU",
                   {"use a GPU build, list the backend, and check session.get_providers()"}},
                  {Code::library_missing,
                   "the backend was listed and did not load",
                   {"look for an earlier 'Failed to load library'"}}},
       .doctor = "ortkit doctor --backend cuda"},

      {.name = "affinity",
       .patterns = {"pthread_setaffinity_np failed", "SetThreadGroupAffinity failed",
                    "SetThreadAffinityMask failed"},
       .depth = Depth::warning,
       .subject = "intra_op_num_threads",
       .causes = {{Code::thread_affinity,
                   "ONNX Runtime tried to pin its threads to cores that this process may not use, as in a "
                   "container or a batch job",
                   {"set the number of threads (intra_op_num_threads, SetIntraOpNumThreads) to the cores "
                    "that you have: nothing is pinned then"}}}},

      // Older releases hit this while logging that a provider did not load.
      {.name = "no-logger-for-provider",
       .patterns = {"Attempt to use DefaultLogger but none has been registered"},
       .near = {"WithCudaProvider", "AppendExecutionProvider", "addCUDA"},
       .depth = Depth::symptom,
       .subject = "the provider",
       .causes = {{Code::library_missing,
                   "a provider did not load, and the reason was lost because there was no environment yet to "
                   "log it",
                   {"create the environment before adding the provider, to see the reason"}},
                  {Code::option_invalid, "nothing is wrong but that order", {}}}},

      {.name = "no-environment",
       .patterns = {"Attempt to use DefaultLogger but none has been registered"},
       .depth = Depth::symptom,
       .subject = "Ort::Env",
       .causes = {{Code::option_invalid,
                   "ONNX Runtime was used with no environment alive",
                   {"create Ort::Env before adding a provider, and keep it until every session is gone"}}}},
  };
}

}  // namespace ortkit::diagnosis::log
