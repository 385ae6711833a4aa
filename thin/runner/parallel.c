/* `parallel: True` runs a state in a fork of the agent, which hands its report back by a pipe. */

#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/err.h"
#include "base/macros.h"
#include "base/str.h"
#include "data/container.h"
#include "data/mask.h"
#include "data/value.h"
#include "thin/gate.h"
#include "thin/grains/grains.h"
#include "thin/master.h"
#include "thin/python.h"
#include "thin/runner/plan.h"
#include "thin/state.h"
#include "wire/channel.h"

/* Each running state takes a descriptor, and a login often has only 1024. */
#define RUNNING_MAX 500

_Noreturn static void
run_in_child(
    struct plan *plan, const struct step *step, enum invocation invocation, int out, pid_t parent)
{
	struct channel to_parent = { .in = -1, .out = out };
	struct err e;

	if (prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 || getppid() != parent)
		_exit(1);
	plan->task->agent->is_fork = true;
	struct value *report = invoke_step(plan, step, invocation, plan->task->arena);

	python_finish(plan->task->agent);
	/* Only this process knows of the secrets that the state has made. */
	if (plan->task->agent->is_detached)
		report = value_mask(plan->task->arena, report);
	dict_set_bool(report, "reloaded", plan->task->agent->prepared_outdated);
	_exit(channel_reply(&to_parent, report, &e) < 0);
}

int
parallel_start(struct plan *plan, struct step *step, enum invocation invocation, struct err *e)
{
	pid_t parent = getpid();
	size_t most =
	    plan->parallel_max > 0 ? MIN_OF(plan->parallel_max, RUNNING_MAX) : RUNNING_MAX;
	int ends[2];

	for (size_t i = 0; plan->parallel_count >= most && i < plan->len; i++)
		parallel_finish(plan, &plan->steps[i]);
	if (master_share_link(plan->task->agent, e) < 0)
		return -1;
	if (pipe2(ends, O_CLOEXEC) < 0)
		return err_sys(e, "cannot run the state in parallel");
	/* For the fork, it is this process that goes on beside it. */
	plan->task->agent->unwaited++;
	if ((step->pid = fork()) == 0)
		run_in_child(plan, step, invocation, ends[1], parent);
	if (step->pid < 0) {
		err_format_sys(e, "cannot run the state in parallel");
		plan->task->agent->unwaited--;
		close(ends[0]);
	}
	close(ends[1]);
	if (step->pid < 0)
		return -1;
	step->from_child = (struct channel){ .in = ends[0], .out = -1 };
	step->run_number = plan->next_run_number++;
	step->progress = STEP_PARALLEL;
	plan->parallel_count++;
	return 0;
}

void
parallel_finish(struct plan *plan, struct step *step)
{
	struct message message;
	struct err e;

	if (step->progress != STEP_PARALLEL)
		return;
	struct arena *ar = arena_new();
	struct value *report = channel_expect(&step->from_child, ar, &message, &e) < 0 ?
	    NULL :
	    channel_outcome(&step->from_child, &message, &e);

	if (report == NULL)
		report = invoke_report(ar, STATE_FAILED,
		    str_printf(ar, "The parallel process gave no result: %s", e.text));
	close(step->from_child.in);
	waitpid(step->pid, NULL, 0);
	plan->parallel_count--;
	plan->task->agent->unwaited--;
	gate_forget(plan->task);
	plan->task->agent->has_changed_host |= value_truthy(dict_get(report, "changes"));
	/* The fork's own note of a reload is lost with it. */
	if (value_truthy(dict_take(report, "reloaded"))) {
		plan->task->agent->prepared_outdated = true;
		plan->task->agent->settings = NULL;
		plan->task->agent->facts_version++;
		grains_refresh(plan->task);
	}
	step->outcome = plan_report(plan, step, report, step->run_number);
	step->progress = STEP_DONE;
	arena_free(ar);
}
