"""Which columns are chosen, and where episodes begin and end."""

import pytest
from running import LOGS, column, lines, refusal, returns, run


@pytest.mark.parametrize(
    ("header", "choice"),
    [
        ("rewards,terminals,timeouts", "reward=rewards, terminated=terminals, truncated=timeouts"),
        (
            "rewards,terminations,truncations",
            "reward=rewards, terminated=terminations, truncated=truncations",
        ),
        (
            "eps_id,t,prev_rewards,rewards,terminateds,vf_preds",
            "reward=rewards, terminated=terminateds, episode=eps_id, step=t",
        ),
        ("rew,done,info.env_id", "reward=rew, done=done, env=info.env_id"),
        (
            "index,episode_index,frame_index,next.reward,next.done",
            "reward=next.reward, done=next.done, episode=episode_index, step=frame_index",
        ),
        (
            "mdp_id,sequence_number,reward,not_terminal",
            "reward=reward, terminated=not_terminal (negated), episode=mdp_id, "
            "step=sequence_number",
        ),
        ("rewards,episode_starts,returns", "reward=rewards, start=episode_starts"),
        ("steps/reward,steps/is_last", "reward=steps/reward, last=steps/is_last"),
        (",EpisodeId,Reward (pts),isDone", "reward=Reward (pts), done=isDone, episode=EpisodeId"),
        ("shaped_reward,reward,global_step,step", "reward=reward, step=step"),
        ("total_reward,step_reward,max_steps", "reward=step_reward"),
        ("reward,terminated,grasp_done", "reward=reward, terminated=terminated"),
        ("r,done,TimeLimit.truncated", "reward=r, truncated=TimeLimit.truncated, done=done"),
    ],
)
def test_usual_names(header, choice):
    row = ",".join("0" for _ in header.split(","))
    assert f"columns: {choice}\n" in returns(f"{header}\n{row}\n").notes


def test_equal_fits_need_an_option():
    log = lines("intrinsic_reward,extrinsic_reward 1,2 1,2")
    assert "fit reward equally; choose with --reward" in refusal(log)
    assert column(returns(log, "--reward", "EXTRINSIC_reward")) == [3, 2]


def test_options_name_and_disable_columns():
    log = lines("a,b,c,done 1,x,p,1 2,x,q,0 4,x,p,0")
    assert "The columns are 'a', 'b', 'c', 'done'" in refusal(log)
    assert "--reward: no column is named 'z'" in refusal(log, "--reward", "z")
    assert column(returns(log, "--reward", "a", "--done", "none")) == [3, 4, 4]
    assert column(returns(log, "--reward", "a", "--done", "none", "--env", "b,c")) == [3, 2, 4]


def test_advantages_need_values():
    done = run("advantages", "-", "--gamma=1", "--lam=1", text="reward\n1\n", status=2)
    assert "--value" in done.notes


def test_an_existing_return_column_is_kept():
    done = returns(lines("reward,Return,return_2 1,7,8"))
    assert done.stdout.decode() == lines("reward,Return,return_2,return_3 1,7,8,1")
    assert "the new one is 'return_3'" in done.notes


@pytest.mark.parametrize(
    ("log", "expected", "note"),
    [
        ("reward 2 2", [3, 2], "the log is one episode"),
        ("reward,episode_start 2,1 2,0 2,1", [3, 2, 2], ""),
        ("reward,not_done 2,1 2,0 2,1", [3, 2, 2], ""),
        ("reward,done 2, 2,yes 2,", [3, 2, 2], "count as false"),
        ("reward,episode 2,1 2,1.0 2,2", [3, 2, 2], ""),
        ("reward,episode 2,9007199254740992 2,9007199254740992 2,9007199254740993", [3, 2, 2], ""),
        ("reward,episode 2,0 2,0 2,1 2,1 2,0 2,0", [3, 2, 3, 2, 3, 2], "comes back"),
        ("reward,episode 2,0 4,1 2,0 4,1", [3, 6, 2, 4], "interleaved"),
        ("reward,episode,done 2,a,0 1,b,1 1,c,1 4,a,1", [4, 1, 1, 4], "interleaved"),
        (
            "reward,episode,done 1,0,1 1,1,1 2,2,0 1,0,1 1,1,1 4,2,1",
            [1, 1, 2, 1, 1, 4],
            "comes back",
        ),
        ("env_id,worker,reward X,0,2 X,1,4 X,0,2 X,1,4", [3, 6, 2, 4], "agent=worker"),
        ("env,env_id,reward 0,X,2 1,X,4 0,X,2 1,X,4", [3, 6, 2, 4], ""),
        ("start,frame,reward 3,a.png,2 3,b.png,2", [3, 2], "'start' is not used"),
        ("reward,done,next.done 2,0,1 2,0,0", [3, 2], "pass --done 'next.done'"),
        ("method,reward max,0 mean,2 mean,2", [1.5, 3, 2], ""),
        (",0 0,2.0 1,2.0", [3, 2], "reward=0"),
        ("episode,step,0 0,0,2 0,1,2 1,0,2", [3, 2, 2], "reward=0"),
        ("0 2.0 2.0", [1.5, 3, 2], "pandas"),
        ("reward,agent_id,env_id 2,a,0 4,b,0 2,a,0 4,b,0", [3, 6, 2, 4], ""),
        ("reward,step 2,0 2,1 2,0 2,1", [3, 2, 3, 2], "starts again"),
        ("reward,step 4,2 2,1 1,0", [4, 4, 3], "out of order"),
        ("reward,step,done 2,7,0 2,8,1 2,0,0 2,1,0", [3, 2, 3, 2], ""),
        ("reward,step 0,0 0,1 0,2 8,9", [1, 2, 4, 8], "1 gap"),
        ("reward,episode,done 2,0,1 2,0,0 2,0,0", [2, 3, 2], "name it with --start"),
        ("reward,episode,done 2,0,1 4,1,1", [2, 4], ""),
        ("reward,is_first,is_last 2,1,0 2,0,0 ,0,1 0,1,1 2,1,0", [3, 2, 0, 0, 2], ""),
        ("reward,is_last 2,0 8,1", [2, 0], "name that column with --done"),
    ],
)
def test_episode_marks(log, expected, note):
    done = returns(lines(log))
    assert column(done) == expected
    assert note in done.notes


def test_is_last_can_be_a_step():
    assert column(returns(lines("reward,is_last 2,0 8,1"), "--done", "is_last")) == [6, 8]


def test_repeated_steps_are_refused():
    log = lines("step,reward 0,2 0,2 1,2 1,2")
    assert "line 3: step 0 comes twice" in refusal(log)
    assert column(returns(log, "--step", "none")) == [3.75, 3.5, 3, 2]
    assert "line 4: step 1 comes twice" in refusal(lines("step,reward,done 0,2,0 1,2,1 1,2,1"))


def test_fillers_are_pointed_out_but_sparse_rewards_are_not():
    assert "--autoreset next-step" in run("returns", LOGS / "vector_envs.csv", "--gamma=1").notes
    sparse = "env,reward,done\n" + "".join(
        f"{env},{int(t % 50 == 49)},{int(t % 50 == 49)}\n" for t in range(200) for env in "ab"
    )
    assert "--autoreset" not in returns(sparse).notes


@pytest.mark.parametrize("step", [-1, 0, 1, 2])
def test_a_filler_may_carry_any_step(step):
    log = lines(f"step,reward,done 0,2,0 1,2,1 {step},0,0 0,2,0 1,2,0")
    assert column(returns(log, "--autoreset", "next-step")) == [3, 2, 0, 3, 2]


def test_doubtful_autoreset():
    words = ["--autoreset", "next-step"]
    assert "1 of them had a reward" in returns(lines("reward,done 1,1 5,0 1,0"), *words).notes
    assert "needs a column of end flags" in refusal(lines("reward 1"), *words)
    assert "--env" in refusal(lines("episode,reward,done a,1,0 b,1,0 a,1,1 b,1,1"), *words)
    shuffled = lines("episode,step,reward,done 1,2,1,0 1,1,1,0 0,0,1,0 1,0,1,0 0,1,1,1")
    assert "counted overall" in refusal(shuffled, *words)


def test_numbered_columns_can_be_named():
    log = lines(",0,1 0,2.0,0.0 1,2.0,1.0 2,2.0,0.0")
    assert "The columns are '', '0', '1'" in refusal(log)
    assert column(returns(log, "--reward", 0, "--done", 1)) == [3, 2, 2]


@pytest.mark.parametrize(
    "log",
    [
        '#{"t_start":1.5,"env_id":"X"} r,l,t 208.1,376,3.03 275.9,396,3.34',
        "episode,reward 0,200 1,180",
        "episode,steps,reward,terminated 0,31,200,True 1,17,180,True",
        "episode,total_reward 0,200 1,180",
        "timestep,reward,episode_length 200,200,200 218,18,18",
        "reward,length 200,200 180,180",
        'id,rewards 0,"[1,2]"',
    ],
)
def test_a_row_per_episode_is_refused(log):
    assert "row per episode" in refusal(lines(log))


def test_autoreset_refuses_shuffled_rows_that_look_like_restarts():
    log = lines("episode,step,reward,done 0,0,1,0 0,1,1,1 0,2,0,0 1,1,1,1 1,0,1,0 1,2,0,0")
    assert "line 7: an episode starts at step 2" in refusal(log, "--autoreset", "next-step")


def test_autoreset_allows_an_overall_step_that_starts_again():
    run_of_two = "0,2,1 1,0,0 2,2,0 3,2,1 4,0,0"
    log = lines(f"step,reward,done {run_of_two} {run_of_two}")
    assert column(returns(log, "--autoreset", "next-step")) == [2, 0, 3, 2, 0] * 2


def test_a_gap_is_named_by_its_line():
    assert "(first at line 6)" in returns(lines("step,reward 0,1 #note 1,1 2,1 4,1")).notes


def test_autoreset_warns_of_a_filler_that_follows_no_end():
    log = lines("step,reward,done 2,0,0 0,1,0 1,1,1 2,0,0 0,1,0 1,1,1")
    assert "warning: the step starts again" in returns(log, "--autoreset", "next-step").notes


def test_an_agent_column_without_any_id_is_passed_over():
    assert column(returns(lines("agent_id,reward,done ,1,1 ,2,1"))) == [1, 2]
    assert "is no id" in refusal(lines("agent_id,reward,done ,1,1 a,2,1"))
