from planlang_proto.v1 import kernel_pb2 as pb


def observe(stream, *answer_ids):
    seen = [pb.Observation(model="m", kind="k", answer_id=n, json=str(n)) for n in answer_ids]
    stream.send(*(pb.Command(observation=observation) for observation in seen))
    stream.finish()


def newest(kernel, most=10, model="m"):
    request = pb.LoadObservationsRequest(model=model, kinds=["k", "other"], most=most)
    return [int(seen.json) for seen in kernel.stub.LoadObservations(request).observations]


def worth(kernel, replicate):
    request = pb.AppraiseLedgerRequest(roles=["worker", "judge"], replicate=replicate)
    return kernel.stub.AppraiseLedger(request).worth


def test_a_paid_answer_is_observed_once_and_an_imported_one_never(start):
    kernel = start()
    observe(kernel.create(replicate=3).ask(["a", "b"]).wait(2), 1, 2, 1, 0, 99)
    observe(kernel.create(replicate=3).ask(["a", "b"]).wait(2), 2, 1)
    assert (newest(kernel), newest(kernel, 2), newest(kernel, model="x")) == ([0, 2, 1], [0, 2], [])
    assert (worth(kernel, 3), worth(kernel, 0)) == ("0.4", "0")

    recording = kernel.export()
    kernel.stub.Prune(pb.PruneRequest(older_than_days=0))
    assert newest(kernel) == []
    kernel.load(recording)
    observe(kernel.create(), 3, 4)
    assert (newest(kernel), worth(kernel, 3)) == ([], "0.4")
