"""The stages from a head model and some portraits to a student's weights. Each keeps its result."""

import multiprocessing
import os
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import keras

from keras_gaze.models.precision import computing_in
from preset import faces, networks, teaching
from preset.augment import augmented
from preset.batches import Batches
from preset.faces import Faces
from preset.photos import cut_photos
from preset.plan import Plan, Schedule
from preset.renders import render_shard
from preset.training import Batch, OutOfTime, train
from renderer.chance import Chance


@dataclass(frozen=True)
class Recipe:
    """Its methods raise `OutOfTime` after `deadline_s`, which is on `time.monotonic`'s clock."""

    facekit: Path
    portraits: Path
    work: Path
    plan: Plan
    jobs: int = 1
    deadline_s: float = float("inf")

    def renders(self, shards: range) -> list[Path]:
        paths = {shard: self.work / f"renders/{shard:04d}.npz" for shard in shards}
        missing = [shard for shard, path in paths.items() if not path.exists()]
        os.environ.setdefault("LP_NUM_THREADS", "0")  # One process a core is faster than threads.
        with ProcessPoolExecutor(self.jobs, multiprocessing.get_context("spawn")) as pool:
            for start in range(0, len(missing), 4 * self.jobs):
                if start:
                    self._check_time()
                settings = self.plan.render_settings
                started = [
                    pool.submit(render_shard, self.facekit, paths[n], settings, self.plan.people(n))
                    for n in missing[start : start + 4 * self.jobs]
                ]
                for job in started:
                    job.result()
        return list(paths.values())

    def held_out(self) -> Batch:
        renders = faces.read(*self.renders(range(self.plan.validation_shards)))
        return augmented(renders, Chance(self.plan.seed), self.plan.webcam_share)

    def photos(self) -> tuple[Faces, Faces]:
        """Their eyes, and their patches without any."""
        paths = self.work / "photos.npz", self.work / "patches.npz"
        if not all(path.exists() for path in paths):
            for path, table in zip(paths, cut_photos(self.portraits, self.plan.seed), strict=True):
                faces.write(path, table)
        return faces.read(paths[0]), faces.read(paths[1])

    def plain_teacher(self) -> keras.Model:
        with computing_in(self.plan.precision):
            network = networks.grown_from_earlier_preset(self.plan.width)
        return self._trained(
            network, "plain-teacher", self.plan.plain_teacher, self._teachers_batches
        )

    def resnet_teacher(self) -> keras.Model:
        with computing_in(self.plan.precision):
            network = networks.resnet(pretrained=not self._weights("resnet-teacher").exists())
        return self._trained(
            network, "resnet-teacher", self.plan.resnet_teacher, self._teachers_batches
        )

    def student(self) -> keras.Model:
        """It starts as the plain teacher."""
        return self._trained(
            self.plain_teacher(), "student", self.plan.student, self._students_batches
        )

    def _training_renders(self, count: int) -> list[Path]:
        first = self.plan.validation_shards
        return self.renders(range(first, first + count))

    def _teachers_batches(self, size: int) -> Batches:
        renders = faces.read(*self._training_renders(self.plan.teacher_shards))
        return Batches(renders, self.photos()[1], size, self.plan.webcam_share)

    def _students_batches(self, size: int) -> Batches:
        plan, teachers = self.plan, [self.plain_teacher(), self.resnet_teacher()]
        shards, answers = self._training_renders(plan.student_shards), []
        for shard in shards:
            answers.append(self.work / "answers" / shard.name)
            if not answers[-1].exists():
                self._check_time()
                gaze = teaching.mean_answers(teachers, faces.read(shard)["crops"], [(0, 0)])["gaze"]
                faces.write(answers[-1], {"gaze": gaze})
        renders = faces.read(*shards)
        renders["taught_gaze"] = teaching.taught_gaze(
            renders["gaze"], faces.read(*answers)["gaze"], plan.teachers_share
        )
        photos, patches = self.photos()
        photos = teaching.labelled_photos(teachers, photos)
        return Batches(renders, patches, size, plan.webcam_share, photos, plan.photo_share)

    def _weights(self, name: str) -> Path:
        return self.work / f"{name}.weights.h5"

    def _trained(
        self, network: keras.Model, name: str, schedule: Schedule, batches: Callable[[int], Batches]
    ) -> keras.Model:
        if not self._weights(name).exists():
            data = batches(schedule.batch_size), self.held_out()
            train(network, self._weights(name), schedule, *data, self.deadline_s)
        network.load_weights(self._weights(name))
        return network

    def _check_time(self) -> None:
        if time.monotonic() > self.deadline_s:
            raise OutOfTime
