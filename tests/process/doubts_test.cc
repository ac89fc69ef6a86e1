// Whatever switches a check off does so for the commands that it concerns, and shows in the summary.
#include "tests/support/meddling.h"
#include "tests/support/scenario.h"

namespace clsan {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using ProcessDoubts = ProcessTest;

void UseEarly(Session& session, cl_uint gates) {
  cl_event gate = session.UserEvent();
  cl_command_queue other = session.Queue();
  cl_mem mapped = session.Buffer(4), unwritten = session.Unwritten(4);
  void* pointer = clEnqueueMapBuffer(session.queue, mapped, CL_TRUE, CL_MAP_WRITE, 0, 4, NO_EVENTS, nullptr);
  clEnqueueFillBuffer(other, mapped, session.host.data(), 4, 0, 4, gates, gates ? &gate : nullptr, nullptr);
  clEnqueueReadBuffer(other, unwritten, !gates, 0, 4, session.host.data(), NO_EVENTS);
  clEnqueueUnmapMemObject(session.queue, mapped, pointer, NO_EVENTS);
  clFinish(session.queue);
  clSetUserEventStatus(gate, CL_COMPLETE);
  clFinish(other);
}
SCENARIO(BesideAUserEvent) { UseEarly(session, 0); }
SCENARIO(BehindAUserEvent) { UseEarly(session, 1); }

TEST_F(ProcessDoubts, AUserEventExcusesOnlyWhatWaitsForIt) {
  EXPECT_THAT(Run("BesideAUserEvent").rules(), ElementsAre(kUseWhileMapped.name, kNeverWritten.name));
  const Outcome outcome = Run("BehindAUserEvent");
  EXPECT_THAT(outcome.rules(), IsEmpty());
  EXPECT_THAT(outcome.output, AllOf(HasSubstr("use-while-mapped, since a user event"),
                                    HasSubstr("buffer-never-written, since a user event")));
}

SCENARIO(UsesSvmBeforeItsFree) {
  void* shared = clSVMAlloc(session.context, CL_MEM_READ_WRITE, 4, 0);
  cl_event gate = session.UserEvent();
  cl_command_queue janitor = session.Queue();
  clEnqueueSVMFree(janitor, 1, &shared, nullptr, nullptr, 1, &gate, nullptr);
  const auto fill = [&] {
    return clEnqueueSVMMemFill(session.queue, shared, session.host.data(), 4, 4, NO_EVENTS);
  };
  ASSERT_CL(fill());
  clFinish(session.queue);
  clSetUserEventStatus(gate, CL_COMPLETE);
  clFinish(janitor);
  EXPECT_EQ(fill(), CL_INVALID_VALUE);
}

TEST_F(ProcessDoubts, SvmLivesWhileItsFreeIsHeldBack) {
  const Outcome outcome = Run("UsesSvmBeforeItsFree");
  EXPECT_EQ(outcome.status, 0) << outcome.output;
  EXPECT_THAT(outcome.rules(), ElementsAre(kSvmRange.name));
  EXPECT_FALSE(outcome.output.contains("not checked")) << outcome.output;
}

SCENARIO(Cancels) {
  cl_event gate = session.UserEvent();
  clSetUserEventStatus(gate, -1);
  EXPECT_EQ(clWaitForEvents(1, &gate), CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
}

TEST_F(ProcessDoubts, ACancellationIsNoFault) {
  const Outcome outcome = Run("Cancels", "notes=1");
  EXPECT_THAT(outcome.rules(), ElementsAre(kFollowOn.name)) << outcome.output;
}

SCENARIO(TriesABuild) { session.Build("no such code"); }
SCENARIO(UsesAFailedBuild) { session.Kernel("kernel void k() { no such code }"); }

TEST_F(ProcessDoubts, AFailedBuildIsAnErrorOnlyOnceItIsUsed) {
  EXPECT_EQ(Shell("$BUILD/bin/clsan $SELF --scenario TriesABuild").status, 0);
  EXPECT_THAT(Run("UsesAFailedBuild").rules(), ElementsAre(kBuildFailed.name, kProgramState.name));
}

TEST_F(ProcessDoubts, AHeapThatIsNotTrackedIsCounted) {
  EXPECT_THAT(Run("Clean", "checks=all").output, HasSubstr("nothing tracks the heap"));
}

SCENARIO(AsksForTheVersion) {
  std::array<char, 256> version{};
  ASSERT_CL(clGetDeviceInfo(session.device, CL_DRIVER_VERSION, version.size(), version.data(), nullptr));
  EXPECT_NE(version[0], 0);
}

TEST_F(ProcessDoubts, TheDriverGetsACallThatTheLayerFailsOn) {
  const Outcome outcome = Run("AsksForTheVersion", "rebuild_binaries=1", Meddling("endless-version"));
  EXPECT_EQ(outcome.status, 0) << outcome.output;
  EXPECT_THAT(outcome.output, HasSubstr("clsan failed in clGetDeviceInfo"));
}

}  // namespace
}  // namespace clsan
