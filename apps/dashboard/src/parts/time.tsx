import { useEffect, useState } from 'preact/hooks';
import prettyMs from 'pretty-ms';

export const length = (time: number): string => prettyMs(Math.max(0, time), { unitCount: 2 });

/** How long ago, or how far ahead, with the exact time on hover. */
export function Relative({ time }: { time: number }) {
  const [, tick] = useState(0);
  useEffect(() => {
    const timer = setInterval(() => tick(Date.now()), 5000);
    return () => clearInterval(timer);
  }, []);
  const past = Date.now() - time;
  const distance = prettyMs(Math.max(1000, Math.abs(past)), { compact: true });
  return (
    <time dateTime={new Date(time).toISOString()} title={new Date(time).toLocaleString()}>
      {past < -1000 ? `in ${distance}` : `${distance} ago`}
    </time>
  );
}
