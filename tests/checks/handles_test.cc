#include "tests/support/fixture.h"

namespace clsan {
namespace {

BOUNDARY(Handles, Null, kNullHandle, "command_queue is NULL") {
  EXPECT_EQ(clFinish(bad ? nullptr : queue), bad ? CL_INVALID_COMMAND_QUEUE : CL_SUCCESS);
}

BOUNDARY(Handles, NullInWaitList, kNullHandle, "event_wait_list[1]") {
  cl_event done = UserEvent();
  clSetUserEventStatus(done, CL_COMPLETE);
  const cl_event events[] = {done, bad ? nullptr : done};
  EXPECT_EQ(clEnqueueMarkerWithWaitList(queue, 2, events, nullptr),
            bad ? CL_INVALID_EVENT_WAIT_LIST : CL_SUCCESS);
}

BOUNDARY(Handles, ReleaseNull, kReleaseNull, "memobj") {
  clReleaseMemObject(bad ? nullptr : clCreateBuffer(context, 0, 4, nullptr, nullptr));
}

BOUNDARY(Handles, GarbageIsNeverRead, kUnknownHandle, "0x1234") {
  auto* garbage = reinterpret_cast<cl_mem>(0x1234);
  EXPECT_EQ(clEnqueueReadBuffer(queue, bad ? garbage : Buffer(4), CL_TRUE, 0, 4, host.data(), NO_EVENTS),
            bad ? CL_INVALID_MEM_OBJECT : CL_SUCCESS);
}

BOUNDARY(Handles, ContextForBuffer, kWrongHandleType, "buffer is context #") {
  clEnqueueReadBuffer(queue, bad ? reinterpret_cast<cl_mem>(context) : Buffer(4), CL_TRUE, 0, 4, host.data(),
                      NO_EVENTS);
}

BOUNDARY(Handles, BufferForImage, kWrongHandleType, "must be an image") {
  size_t width = 0;
  clGetImageInfo(bad ? Buffer(4) : Image({CL_MEM_OBJECT_IMAGE1D, 4}), CL_IMAGE_WIDTH, sizeof width, &width,
                 nullptr);
}

BOUNDARY(Handles, UseAfterRelease, kUseAfterRelease, "released by clReleaseMemObject") {
  cl_mem buffer = clCreateBuffer(context, 0, 4, nullptr, nullptr);
  if (!bad) clRetainMemObject(Keep(buffer));
  clReleaseMemObject(buffer);
  EXPECT_EQ(clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, 4, host.data(), NO_EVENTS),
            bad ? CL_INVALID_MEM_OBJECT : CL_SUCCESS);
}

BOUNDARY(Handles, DoubleRelease, kDoubleRelease, "handles_test.cc") {
  cl_event event = clCreateUserEvent(context, nullptr);
  clSetUserEventStatus(event, CL_COMPLETE);
  if (!bad) clRetainEvent(event);
  clReleaseEvent(event);
  clReleaseEvent(event);
}

BOUNDARY(Handles, RetainRevivesAHeldProgram, kReleasedButHeld, "program #") {
  cl_program program = Build("kernel void k() {}");
  Keep(clCreateKernel(program, "k", nullptr));
  if (bad) clReleaseProgram(program);
  if (clRetainProgram(program) != CL_SUCCESS) GTEST_SKIP() << "the driver rejects a released program";
  if (!bad) clReleaseProgram(program);
}

BOUNDARY(Handles, OtherContext, kContextMismatch, "belongs to context #") {
  cl_context other = Keep(clCreateContext(nullptr, 1, &device, nullptr, nullptr, nullptr));
  clEnqueueWriteBuffer(queue, Keep(clCreateBuffer(bad ? other : context, 0, 4, nullptr, nullptr)), CL_TRUE, 0,
                       4, host.data(), NO_EVENTS);
}

BOUNDARY(Handles, NullAfterFailedCreation, kFollowOn, "failed") {
  clEnqueueWriteBuffer(queue, Unwritten(bad ? 0 : 4), CL_TRUE, 0, 4, host.data(), NO_EVENTS);
}

BOUNDARY(Handles, RequiredPointer, kNullPointer, "ptr is NULL") {
  clEnqueueReadBuffer(queue, Buffer(4), CL_TRUE, 0, 4, bad ? nullptr : host.data(), NO_EVENTS);
}

BOUNDARY(Handles, CountWithoutList, kListMismatch, "num_events_in_wait_list is 1") {
  clEnqueueBarrierWithWaitList(queue, bad ? 1 : 0, nullptr, nullptr);
}

BOUNDARY(Handles, NamesShowInMessages, kBufferRange, R"(\"histogram\")") {
  cl_mem buffer = Buffer(4);
  clsan_set_name(buffer, "histogram");
  clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, bad ? 5 : 4, host.data(), NO_EVENTS);
}

TEST_F(LayerTest, CallbackMayUseItsReleasedEvent) {
  static std::atomic<cl_int> seen_status;
  seen_status = CL_QUEUED;
  cl_event gate = UserEvent();
  cl_event done = nullptr;
  ASSERT_CL(clEnqueueMarkerWithWaitList(queue, 1, &gate, &done));
  const auto callback = [](cl_event event, cl_int, void*) {
    cl_int status = CL_QUEUED;
    const cl_int answer =
        clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, nullptr);
    seen_status = answer == CL_SUCCESS ? status : answer;
    seen_status.notify_all();
  };
  ASSERT_CL(clSetEventCallback(done, CL_COMPLETE, callback, nullptr));
  clReleaseEvent(done);
  clSetUserEventStatus(gate, CL_COMPLETE);
  clFinish(queue);
  seen_status.wait(CL_QUEUED);
  // Intel's runtime rejects the query itself.
  if (seen_status != CL_COMPLETE)
    EXPECT_THAT(Take(), testing::ElementsAre(Breaks(kReleasedButHeld, "the driver returned")));
}

TEST(Rules, EachHasATestOnBothSides) {
  for (const Rule* rule : AllRules())
    EXPECT_TRUE(BoundaryTest::CoveredRules().contains(rule->name)) << rule->name;
}

}  // namespace
}  // namespace clsan
